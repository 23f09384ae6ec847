// exp, tanh, log1p and log on vectors, within 4 units in the last place. All pass NaN on.
#pragma once

#include <numbers>

#include "cpu/simd/vector.hpp"

namespace rsg::cpu {

template <class T>
struct Precision;

// ln 2 is split so that a whole number of up to 11 bits times its high part is exact.
template <>
struct Precision<float> {
  static constexpr int mantissa = 23, bias = 127;
  static constexpr int exp_terms = 7, log_terms = 7;
  static constexpr double exp_limit = 88;
  static constexpr double ln2_high = 0x1.62ep-1, ln2_low = 0x1.0bfbe8e7bcd5ep-15;
};

template <>
struct Precision<double> {
  static constexpr int mantissa = 52, bias = 1023;
  static constexpr int exp_terms = 13, log_terms = 16;
  static constexpr double exp_limit = 709;
  static constexpr double ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
};

// The sum over k from First to Last of coefficient(k) * x^(k - First).
template <int First, int Last, auto Coefficient, class V>
RSG_INLINE V polynomial(V x) {
  constexpr double coefficient = Coefficient(First);
  if constexpr (First == Last) {
    return V(coefficient);
  } else {
    return fma(polynomial<First + 1, Last, Coefficient>(x), x, V(coefficient));
  }
}

// exp(x) = scale * (1 + rest), where scale is a power of two.
template <class V>
struct Exponential {
  V scale, rest;

  // x is clamped, so that the result is 0 far below zero and stays finite far above.
  RSG_INLINE explicit Exponential(V x) {
    using P = Precision<typename V::Scalar>;
    x = clamp(x, V(-P::exp_limit), V(P::exp_limit));
    // Adding this rounds to a whole number n, and leaves n + bias in the lowest bits.
    const V rounder(1.5 * static_cast<double>(std::int64_t{1} << P::mantissa) + P::bias);
    const V shifted = fma(x, V(std::numbers::log2e), rounder);
    const V n = shifted - rounder;
    const V r = fma(n, V(-P::ln2_low), fma(n, V(-P::ln2_high), x));
    scale = low_bits_as_exponent(shifted);
    rest = r * polynomial<1, P::exp_terms, taylor>(r);
  }

 private:
  static constexpr double taylor(int k) { return k < 2 ? 1 : taylor(k - 1) / k; }
};

template <class V, class T = typename V::Scalar>
RSG_INLINE V exp(V x) {
  const Exponential<V> e(x);
  return fma(e.scale, e.rest, e.scale);
}

// With m = exp(-2|x|) - 1, which has no cancellation near zero, |tanh(x)| = -m / (m + 2).
template <class V, class T = typename V::Scalar>
RSG_INLINE V tanh(V x) {
  const Exponential<V> e(V(-2) * abs(x));
  const V m = fma(e.scale, e.rest, e.scale - V(1));
  return with_sign(m / (m + V(2)), x);
}

template <class V>
constexpr double atanh_term(int k) {
  return 2.0 / (2 * k + 1);
}

// For x in [0, 1], as 2 atanh(s) with s = x / (2 + x), which is at most a third.
template <class V, class T = typename V::Scalar>
RSG_INLINE V log1p(V x) {
  const V s = x / (V(2) + x);
  return s * polynomial<0, Precision<T>::log_terms, atanh_term<V>>(s * s);
}

// A lane at a time: only targets need it, once for each example.
template <class V, class T = typename V::Scalar>
RSG_INLINE V log(V x) {
  for (int lane = 0; lane < V::lanes; ++lane)
    x.raw[lane] = static_cast<T>(__builtin_log(static_cast<double>(x.raw[lane])));
  return x;
}

}  // namespace rsg::cpu
