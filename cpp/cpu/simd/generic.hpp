// An instruction set in the compiler's vector extensions alone, for any processor.
#pragma once

#include "cpu/simd/vector.hpp"

namespace rsg::cpu {

// `Local` is any type in an unnamed namespace. It makes everything built on this local too.
template <class Local, int Bytes, int Registers, int TileVectors>
struct Generic {
  static constexpr int bytes = Bytes;
  static constexpr int registers = Registers;
  static constexpr int tile_vectors = TileVectors;

  template <class Raw>
  RSG_INLINE static Raw fma(Raw a, Raw b, Raw c) {
    return a * b + c;
  }

  template <class Raw>
  RSG_INLINE static Raw clamp(Raw x, Raw low, Raw high) {
    x = x < low ? low : x;
    return high < x ? high : x;
  }

  template <class T, bool Expands>
  class Move {
    static constexpr int lanes = Bytes / sizeof(T);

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

}  // namespace rsg::cpu
