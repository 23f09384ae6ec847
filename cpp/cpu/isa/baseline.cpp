// For any processor: the compiler's vector extensions alone, with no flags beyond its defaults.
#include "cpu/simd/table.hpp"

namespace rsg::cpu {
namespace {

struct Baseline {
  static constexpr int bytes = 16;
  static constexpr int registers = 15;  // without a fused multiply-add, products need the sixteenth
  static constexpr int tile_vectors = 3;

  template <class Raw>
  RSG_INLINE static Raw fma(Raw a, Raw b, Raw c) {
    return a * b + c;
  }

  template <class Raw>
  RSG_INLINE static Raw clamp(Raw x, Raw low, Raw high) {
    x = x < low ? low : x;
    return high < x ? high : x;
  }

  template <class Raw>
  RSG_INLINE static Raw sqrt(Raw x) {
    if constexpr (sizeof(x[0]) == sizeof(float)) {
      return Raw{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]),
                 __builtin_sqrtf(x[3])};
    } else {
      return Raw{__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
    }
  }

  template <class T, bool Expands>
  class Move {
    static constexpr int lanes = bytes / sizeof(T);

   public:
    RSG_INLINE explicit Move(unsigned bits) {
      for (int lane = 0, packed = 0; lane < lanes; ++lane) {
        sources_[Expands ? lane : packed] = Expands ? packed : lane;
        packed += static_cast<int>(bits >> lane & 1);
      }
    }

    template <class Raw>
    RSG_INLINE Raw operator()(Raw from) const {
      return pick(from, std::make_integer_sequence<int, lanes>{});
    }

   private:
    template <class Raw, int... Lane>
    [[nodiscard]] RSG_INLINE Raw pick(Raw from, std::integer_sequence<int, Lane...> /*all*/) const {
      return Raw{from[sources_[Lane]]...};
    }

    int sources_[lanes] = {};
  };

  template <class T>
  using Compress = Move<T, false>;
  template <class T>
  using Expand = Move<T, true>;
};

}  // namespace

constinit const InstructionSet baseline_set = make_instruction_set<Baseline>("baseline");

}  // namespace rsg::cpu
