// The logarithm, shift and scale that take each column from the user's units to standard ones.
#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "base/matrix.hpp"

namespace rsg {

// The arithmetic is in double whatever the network's type, so that a small spread around a large
// mean keeps its digits.
struct Scaling {
  // Checks the values. `name` is "x" or "y".
  Scaling(const char* name, std::vector<double> shifts, std::vector<double> scales,
          std::span<const Index> log_columns = {});

  [[nodiscard]] double to_standard(double value, Index column) const {
    return ((is_log(column) ? std::log(value) : value) - shift[column]) * inverse[column];
  }
  [[nodiscard]] double to_user(double value, Index column) const {
    const double scaled = value * scale[column] + shift[column];
    return is_log(column) ? std::exp(scaled) : scaled;
  }
  [[nodiscard]] bool is_log(Index column) const { return log_flags[column] != 0; }

  std::vector<double> shift;
  std::vector<double> scale;
  std::vector<double> inverse;  // of the scale
  std::vector<Index> logs;      // the columns whose logarithm is taken first, in order
  std::vector<std::uint8_t> log_flags;
};

using SharedScaling = std::shared_ptr<const Scaling>;  // null if there is none

inline bool has_logs(const SharedScaling& scaling) { return scaling && !scaling->logs.empty(); }

// The derivative of a standard value by the user's, at an element of the user's `values`.
inline double standard_by_user(const Scaling* scaling, const Matrix& values, Index row,
                               Index column) {
  if (scaling == nullptr) return 1;
  return scaling->is_log(column) ? scaling->inverse[column] / values.at(row, column)
                                 : scaling->inverse[column];
}

// The other way round.
inline double user_by_standard(const Scaling* scaling, const Matrix& values, Index row,
                               Index column) {
  if (scaling == nullptr) return 1;
  return scaling->is_log(column) ? scaling->scale[column] * values.at(row, column)
                                 : scaling->scale[column];
}

struct Batch;

bool same_scaling(const SharedScaling& first, const SharedScaling& second);

// Throws an error that names the first element of these columns without a logarithm, or too
// small for the type `real`. NaN passes.
void check_logs(const char* name, const Matrix& values, RowSet rows, std::span<const Index> columns,
                ElementType real);

struct MeasuredScaling {
  SharedScaling scaling;
  std::vector<Index> constants;  // the columns in which several rows agree but for rounding
};

// Each column's weighted mean and standard deviation over the batch's rows of `values`, of which
// NaN is missing. A column without a spread gets a scale of 1.
MeasuredScaling measure_scaling(const char* name, const Matrix& values, const Batch& batch,
                                std::span<const Index> logs);

// The same for a batch's targets. One whose values have no spread takes its scale from its slopes,
// as the spread that a linear function with them would have. Where values are missing, the rest may
// agree by chance, so the scale is at least that over the root of their count.
MeasuredScaling measure_targets(const Batch& batch, const Matrix& x, const Scaling& inputs,
                                std::span<const Index> logs);

}  // namespace rsg
