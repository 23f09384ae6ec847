// Elementary functions on vectors, within 4 units in the last place. All pass NaN on.
#pragma once

#include <numbers>

#include "cpu/simd/vector.hpp"

namespace rsg::cpu {

template <class T>
struct Precision;

// ln 2 is split so that a whole number of up to 11 bits times its high part is exact.
// `tail` interpolates the P of `normal_cdf` at the Chebyshev points, lowest power first.
template <>
struct Precision<float> {
  static constexpr int mantissa = 23, bias = 127;
  static constexpr int exp_terms = 7, log_terms = 7;
  static constexpr double exp_limit = 88;
  static constexpr double ln2_high = 0x1.62ep-1, ln2_low = 0x1.0bfbe8e7bcd5ep-15;
  static constexpr double tail[] = {0.75528514,    -0.60789657,   0.38713756,    -0.18652418,
                                    0.060395315,   -0.0075212554, -0.0034761964, 0.001575752,
                                    0.00012934013, -0.00016261631};
};

template <>
struct Precision<double> {
  static constexpr int mantissa = 52, bias = 1023;
  static constexpr int exp_terms = 13, log_terms = 16;
  static constexpr double exp_limit = 709;
  static constexpr double ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
  static constexpr double tail[] = {
      0.7552851304157515,      -0.6078966419718931,     0.38713740074221653,
      -0.1865218579595672,     0.0603965748907624,      -0.007540188969137313,
      -0.0034796923628903557,  0.0016308184878823643,   0.00013334425890372837,
      -0.0002310951507876874,  -1.9079074883936755e-06, 3.514564458582385e-05,
      7.152737509308815e-07,   -5.9229798276747605e-06, -6.2620687669596e-07,
      1.0270948807114341e-06,  2.662327898883562e-07,   -1.6231917680473566e-07,
      -7.98985075256226e-08,   1.9608339140939514e-08,  1.6536044775506402e-08,
      -1.2845818869925269e-09, -1.7737405043949108e-09};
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

template <class V, class T = typename V::Scalar>
RSG_INLINE V expm1(V x) {
  const Exponential<V> e(x);
  return fma(e.scale, e.rest, e.scale - V(1));
}

// With m = exp(-2|x|) - 1, which has no cancellation near zero, |tanh(x)| = -m / (m + 2).
template <class V, class T = typename V::Scalar>
RSG_INLINE V tanh(V x) {
  const V m = expm1(V(-2) * abs(x));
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

template <class T>
constexpr double tail_term(int k) {
  return Precision<T>::tail[k];
}

// The tail beyond a = |x| is exp(-a^2 / 2) P(u) / (a + 4), with u = (a - 4) / (a + 4) in [-1, 1).
// Rounding the square adds about a^2 / 2 units to the error of a tail, as rounding x itself would.
template <class V, class T = typename V::Scalar>
RSG_INLINE V normal_cdf(V x) {
  constexpr int last = std::extent_v<decltype(Precision<T>::tail)> - 1;
  const V inverse = V(1) / (abs(x) + V(4));
  const V ratio = inverse * polynomial<0, last, tail_term<T>>(fma(V(-8), inverse, V(1)));
  const V tail = exp(V(-0.5) * x * x) * ratio;
  return select(x < V(0), tail, V(1) - tail);
}

// A lane at a time: only targets need it, once for each example.
template <class V, class T = typename V::Scalar>
RSG_INLINE V log(V x) {
  for (int lane = 0; lane < V::lanes; ++lane)
    x.raw[lane] = static_cast<T>(__builtin_log(static_cast<double>(x.raw[lane])));
  return x;
}

}  // namespace rsg::cpu
