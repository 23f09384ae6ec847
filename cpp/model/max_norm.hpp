// The projection on a limit for the norm of each unit's incoming weights.
//
// Squares are summed in double and in order of input, so that every instruction set and device
// agrees on which units are inside. A unit that is not lands a few roundings inside, so projecting
// again changes no bit.
#pragma once

#include <cmath>
#include <limits>

#include "base/portable.hpp"

namespace rsg {

// More than the relative error of summing this many squares, and of rescaling weights of type T.
template <class T>
RSG_INLINE double norm_rounding(Index inputs) {
  constexpr double epsilon = std::numeric_limits<T>::epsilon();
  return 3 * epsilon + static_cast<double>(inputs) * 0x1p-53;
}

// What a unit's weights are multiplied by: 1 if it is inside, and 0 if it is too large to rescale.
template <class T>
RSG_INLINE T norm_factor(double squares, Index inputs, double max_norm) {
  const double norm = ::sqrt(squares);
  constexpr double smallest_factor = 2 * std::numeric_limits<T>::min();
  if (!(norm * smallest_factor < max_norm)) return 0;
  return norm > max_norm ? static_cast<T>(max_norm / norm * (1 - norm_rounding<T>(inputs))) : T{1};
}

constexpr Index norm_strip = 128;

// For up to `norm_strip` units, whose weights are the columns of `inputs` rows. The loops are
// written for the compiler to vectorise. Returns false if a norm is too large to rescale.
template <class T>
RSG_INLINE bool limit_norms(T* weights, Index stride, Index inputs, Index units, double max_norm) {
  double squares[norm_strip] = {};
  for (Index input = 0; input < inputs; ++input) {
    const T* row = weights + input * stride;
    for (Index unit = 0; unit < units; ++unit) {
      squares[unit] += static_cast<double>(row[unit]) * static_cast<double>(row[unit]);
    }
  }
  T factors[norm_strip];
  bool any_over = false;
  for (Index unit = 0; unit < units; ++unit) {
    factors[unit] = norm_factor<T>(squares[unit], inputs, max_norm);
    if (factors[unit] == 0) return false;
    any_over = any_over || factors[unit] < 1;
  }
  for (Index input = 0; any_over && input < inputs; ++input) {
    T* row = weights + input * stride;
    for (Index unit = 0; unit < units; ++unit) row[unit] *= factors[unit];
  }
  return true;
}

}  // namespace rsg
