// The stage between the inputs' scaling and the first layer. Chosen inputs each give a few learnt
// piecewise-linear functions (Gorishniy, Rubachev and Babenko, "On embeddings for numerical
// features in tabular deep learning"), and all that the first layer reads has a learnt gain.
//
// The features are the standard inputs, and then each chosen input's functions. A function is the
// sum over its input's bins of rise * (ramp - centre), where a ramp goes from 0 to 1 across its
// bin.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "base/portable.hpp"
#include "data/scaling.hpp"

namespace rsg {

constexpr Index most_bins = 1024;
constexpr Index most_functions = 1024;

struct EmbeddingOptions {
  std::vector<Index> columns;
  Index bins;
  Index size;
  std::optional<double> clip;
  // In the user's units, bins + 1 for each column. One with fewer bins repeats its last.
  std::vector<double> knots;

  void check_sizes() const;
};

// Checked options.
struct Embedding : EmbeddingOptions {
  Embedding(const EmbeddingOptions& options, Index input_count, const Scaling* scaling);

  [[nodiscard]] Index count() const { return std::ssize(columns); }
  [[nodiscard]] Index features() const { return inputs + count() * size; }
  [[nodiscard]] Index first_function(Index c) const { return inputs + c * size; }

  Index inputs;
  std::vector<Index> used_bins;  // of each column
  std::vector<double> standard_knots;
};

// The mean of a bin's ramp over the knots, so that a function's mean over them is 0.
template <class T>
RSG_INLINE T ramp_centre(Index bin, Index used_bins) {
  return static_cast<T>(used_bins - bin) / static_cast<T>(used_bins + 1);
}

// z / sqrt(1 + (z / clip)^2), for any number type V. Far out, the square would overflow.
template <class V>
RSG_INLINE V softly_clipped(V z, V clip) {
  const V ratio = clamp(z / clip, V(-1e9), V(1e9));
  return clip * ratio / sqrt(fma(ratio, ratio, V(1)));
}

RSG_INLINE double clip_slope(double z, double clip) {
  const double square = 1 + (z / clip) * (z / clip);
  return 1 / (square * ::sqrt(square));
}

RSG_INLINE double clip_second_derivative(double z, double clip) {
  return -3 * z * clip_slope(z, clip) / (clip * clip + z * z);
}

}  // namespace rsg
