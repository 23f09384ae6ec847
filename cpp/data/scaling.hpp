// The shift and scale that take each column from the user's units to standard ones.
#pragma once

#include <memory>
#include <vector>

#include "base/matrix.hpp"

namespace rsg {

// The arithmetic is in double whatever the network's type, so that a small spread around a large
// mean keeps its digits.
struct Scaling {
  // Checks the values. `name` is "x" or "y".
  Scaling(const char* name, std::vector<double> shifts, std::vector<double> scales);

  [[nodiscard]] double to_standard(double value, Index column) const {
    return (value - shift[column]) * inverse[column];
  }
  [[nodiscard]] double to_user(double value, Index column) const {
    return value * scale[column] + shift[column];
  }

  std::vector<double> shift;
  std::vector<double> scale;
  std::vector<double> inverse;  // of the scale
};

using SharedScaling = std::shared_ptr<const Scaling>;  // null if there is none

struct Batch;

bool same_scaling(const SharedScaling& first, const SharedScaling& second);

struct MeasuredScaling {
  SharedScaling scaling;
  std::vector<Index> constants;  // the columns in which several rows agree but for rounding
};

// Each column's weighted mean and standard deviation over the batch's rows of `values`. A column
// without a spread gets a scale of 1.
MeasuredScaling measure_scaling(const char* name, const Matrix& values, const Batch& batch);

}  // namespace rsg
