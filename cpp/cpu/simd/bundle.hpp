// Several vectors as one number type.
//
// A sigmoid is a chain of some 60 cycles of dependent operations. A core looks too few instructions
// ahead to overlap enough of those chains by itself, so a bundle interleaves them in the code.
#pragma once

#include "cpu/simd/vector.hpp"

namespace rsg::cpu {

template <class V, int Count>
struct Bundle {
  using Scalar = typename V::Scalar;
  static constexpr int lanes = Count * V::lanes;

  struct Mask {
    typename V::Mask parts[Count];
  };

  V parts[Count];

  Bundle() = default;
  RSG_INLINE explicit Bundle(double value)
      : Bundle(each([=](int) RSG_LAMBDA { return V(value); })) {}

  // The bundle whose i-th part is f(i).
  template <class Result = Bundle, class F>
  RSG_INLINE static Result each(F f) {
    Result result;
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) result.parts[i] = f(i);
    return result;
  }

#define RSG_PARTWISE(Result, name, parameters, part)             \
  RSG_INLINE friend Result name parameters {                     \
    return each<Result>([&](int i) RSG_LAMBDA { return part; }); \
  }
  // clang-format off
  RSG_PARTWISE(Bundle, operator+, (Bundle a, Bundle b), a.parts[i] + b.parts[i])
  RSG_PARTWISE(Bundle, operator-, (Bundle a, Bundle b), a.parts[i] - b.parts[i])
  RSG_PARTWISE(Bundle, operator*, (Bundle a, Bundle b), a.parts[i] * b.parts[i])
  RSG_PARTWISE(Bundle, operator/, (Bundle a, Bundle b), a.parts[i] / b.parts[i])
  RSG_PARTWISE(Bundle, operator-, (Bundle a), -a.parts[i])
  RSG_PARTWISE(Mask, operator<, (Bundle a, Bundle b), a.parts[i] < b.parts[i])
  RSG_PARTWISE(Bundle, select, (Mask m, Bundle a, Bundle b), select(m.parts[i], a.parts[i], b.parts[i]))
  RSG_PARTWISE(Bundle, fma, (Bundle a, Bundle b, Bundle c), fma(a.parts[i], b.parts[i], c.parts[i]))
  RSG_PARTWISE(Bundle, clamp, (Bundle x, Bundle a, Bundle b), clamp(x.parts[i], a.parts[i], b.parts[i]))
  RSG_PARTWISE(Bundle, abs, (Bundle x), abs(x.parts[i]))
  RSG_PARTWISE(Bundle, with_sign, (Bundle x, Bundle sign), with_sign(x.parts[i], sign.parts[i]))
  RSG_PARTWISE(Bundle, low_bits_as_exponent, (Bundle x), low_bits_as_exponent(x.parts[i]))
  // clang-format on
#undef RSG_PARTWISE
};

}  // namespace rsg::cpu
