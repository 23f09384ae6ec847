// For 64-bit Arm, where NEON is always present.
#include <arm_neon.h>

#include "cpu/simd/lane_orders.hpp"
#include "cpu/simd/table.hpp"

namespace rsg::cpu {
namespace {

using Floats = Register<float, 16>::Type;
using Doubles = Register<double, 16>::Type;

// Moves bytes.
class Shuffle {
 public:
  explicit Shuffle(const std::uint8_t* order) : order_(vld1q_u8(order)) {}
  template <class Raw>
  Raw operator()(Raw x) const {
    return reinterpret_cast<Raw>(vqtbl1q_u8(reinterpret_cast<uint8x16_t>(x), order_));
  }

 private:
  uint8x16_t order_;
};

struct Neon {
  static constexpr int bytes = 16;
  static constexpr int registers = 32;
  static constexpr int tile_vectors = 4;

  static Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  static Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }

  static Floats sqrt(Floats x) { return vsqrtq_f32(x); }
  static Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }

  static Floats clamp(Floats x, Floats low, Floats high) {
    return vminq_f32(high, vmaxq_f32(low, x));
  }
  static Doubles clamp(Doubles x, Doubles low, Doubles high) {
    return vminq_f64(high, vmaxq_f64(low, x));
  }

  template <class T>
  using Compress = TableShuffle<Shuffle, bytes / sizeof(T), sizeof(T), false>;
  template <class T>
  using Expand = TableShuffle<Shuffle, bytes / sizeof(T), sizeof(T), true>;
};

}  // namespace

constinit const InstructionSet neon_set = make_instruction_set<Neon>("neon");

}  // namespace rsg::cpu
