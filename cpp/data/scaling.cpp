#include "data/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/batch.hpp"

namespace rsg {
namespace {

// Calls `f(column, value, share)` for each element, where the rows' shares add up to one.
template <class F>
void for_each_value(const Matrix& values, const Batch& batch, const F& f) {
  with_real(values.type, [&]<class T>(T) {
    for (Index position = 0; position < batch.rows.count; ++position) {
      const Index row = batch.rows[position];
      const double share = batch.weight(row) / static_cast<double>(batch.rows.count);
      for (Index column = 0; column < values.columns; ++column) {
        f(column, read_as<T>(values.address(row, column)), share);
      }
    }
  });
}

}  // namespace

Scaling::Scaling(const char* name, std::vector<double> shifts, std::vector<double> scales)
    : shift(std::move(shifts)), scale(std::move(scales)) {
  if (shift.size() != scale.size()) {
    refuse(name, "_shift has ", shift.size(), " entries, but ", name, "_scale has ", scale.size());
  }
  for (std::size_t column = 0; column < shift.size(); ++column) {
    inverse.push_back(1 / scale[column]);
    if (!std::isfinite(shift[column]))
      refuse(name, "_shift has ", shift[column], " at ", Place{.column = column},
             ": it must be finite");
    if (!(scale[column] > 0 && std::isnormal(scale[column]) && std::isnormal(inverse.back()))) {
      refuse(name, "_scale has ", scale[column], " at ", Place{.column = column},
             ": it must be positive, from about 1e-307 to 1e307");
    }
  }
}

bool same_scaling(const SharedScaling& first, const SharedScaling& second) {
  if (!first || !second) return first == second;
  return first->shift == second->shift && first->scale == second->scale;
}

MeasuredScaling measure_scaling(const char* name, const Matrix& values, const Batch& batch) {
  // Sums are taken around the first row, which makes a constant column's mean exact, and squares in
  // units of the farthest value, so that they neither overflow nor vanish.
  const Index columns = values.columns;
  std::vector<double> first(columns);
  std::vector<double> mean(columns);
  std::vector<double> reach(columns, smallest_value(ElementType::float64));
  for (Index column = 0; column < columns; ++column)
    first[column] = values.at(batch.rows[0], column);
  for_each_value(values, batch, [&](Index column, double value, double share) {
    mean[column] += share * (value - first[column]);
    reach[column] = std::max(reach[column], std::abs(value - first[column]));
  });
  std::vector<double> spread(columns);
  for_each_value(values, batch, [&](Index column, double value, double share) {
    const double deviation = (value - first[column] - mean[column]) / reach[column];
    spread[column] += share * deviation * deviation;
  });
  std::vector<Index> constants;
  for (Index column = 0; column < columns; ++column) {
    mean[column] += first[column];
    spread[column] = reach[column] * std::sqrt(spread[column]);
    const double rounding =
        std::max(0x1p-50 * std::abs(mean[column]), smallest_value(ElementType::float64));
    if (!(spread[column] <= rounding)) continue;
    spread[column] = 1;
    if (batch.rows.count > 1) constants.push_back(column);
  }
  return {std::make_shared<Scaling>(name, std::move(mean), std::move(spread)), constants};
}

}  // namespace rsg
