// The solver's flat vectors, which are in float64 whatever the network's type.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "model/parameters.hpp"

namespace rsg {

using Doubles = std::vector<double>;

inline double dot(std::span<const double> a, std::span<const double> b) {
  std::array<double, 8> sums{};  // apart, so that additions do not wait for each other
  const std::size_t whole = a.size() - a.size() % sums.size();
  for (std::size_t i = 0; i < whole; i += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  double total = 0;
  for (std::size_t i = whole; i < a.size(); ++i) total += a[i] * b[i];
  for (const double sum : sums) total += sum;
  return total;
}

inline void add_scaled(Doubles& to, double factor, const Doubles& from) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

inline Doubles plus(Doubles start, double factor, const Doubles& from) {
  add_scaled(start, factor, from);
  return start;
}

inline Doubles scaled(double factor, Doubles values) {
  for (double& value : values) value *= factor;
  return values;
}

// Calls `f(t, input, place)` for each row of each tensor that is not fixed, where `place` is its
// first in a flat vector. Returns the size of such a vector.
template <class F>
Index for_each_flat_row(const Architecture& architecture, const F& f) {
  Index place = 0;
  for (Index t = 0; t < std::ssize(architecture.tensors); ++t) {
    const TensorInfo& tensor = architecture.tensors[t];
    for (Index input = 0; input < tensor.inputs && !tensor.fixed; ++input, place += tensor.outputs)
      f(t, input, place);
  }
  return place;
}

inline Index flat_size(const Architecture& architecture) {
  return for_each_flat_row(architecture, [](Index, Index, Index) {});
}

inline void flatten(const Architecture& architecture, const Parameters& from, Doubles& to) {
  to.resize(flat_size(architecture));
  with_real(architecture.type, [&]<class T>(T) {
    for_each_flat_row(architecture, [&](Index t, Index input, Index place) {
      std::copy_n(&from.values<T>(t)[input * from.stride(t)], architecture.tensors[t].outputs,
                  &to[place]);
    });
  });
}

inline void unflatten(const Architecture& architecture, const Doubles& from, Parameters& to) {
  with_real(architecture.type, [&]<class T>(T) {
    for_each_flat_row(architecture, [&](Index t, Index input, Index place) {
      std::copy_n(&from[place], architecture.tensors[t].outputs,
                  &to.values<T>(t)[input * to.stride(t)]);
    });
  });
}

}  // namespace rsg
