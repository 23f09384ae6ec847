#include "data/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/remote.hpp"
#include "data/batch.hpp"

namespace rsg {
namespace {

std::vector<std::uint8_t> flags_of(const char* name, std::span<const Index> logs, Index columns) {
  std::vector<std::uint8_t> flags(columns);
  for (const Index column : logs) {
    if (column < 0 || column >= columns) {
      refuse(Option{text("log_", name)}, " has ", Position{column}, ", but those of ", name,
             " are numbered from ", Position{0}, " to ", Position{columns - 1});
    }
    flags[column] = 1;
  }
  return flags;
}

// Calls `f(column, value, share)` for each element that is not NaN, after any logarithm. The rows'
// shares add up to one.
template <class F>
void for_each_value(const Matrix& values, const Batch& batch, std::span<const std::uint8_t> logs,
                    const F& f) {
  with_real(values.type, [&]<class T>(T) {
    for (Index position = 0; position < batch.rows.count; ++position) {
      const Index row = batch.rows[position];
      const double share = batch.weight(row) / static_cast<double>(batch.rows.count);
      for (Index column = 0; column < values.columns; ++column) {
        const auto value = static_cast<double>(read_as<T>(values.address(row, column)));
        if (!std::isnan(value)) f(column, logs[column] != 0 ? std::log(value) : value, share);
      }
    }
  });
}

// The root of the sum over inputs of the mean squared slope of one output, by standard inputs.
double slope_scale(const Batch& batch, const Jacobians& observed, const Matrix& x,
                   const Scaling& inputs, Index output, bool of_log) {
  const Matrix slopes = observed.of_output(output);
  double total = 0;
  for (Index input = 0; input < x.columns; ++input) {
    double norm = 0;
    double weight = 0;
    for (Index position = 0; position < batch.rows.count; ++position) {
      const Index row = batch.rows[position];
      const double slope = slopes.at(row, input) * user_by_standard(&inputs, x, row, input) /
                           (of_log ? batch.examples.y.at(row, output) : 1);
      if (std::isnan(slope)) continue;
      norm = std::hypot(norm, slope * std::sqrt(batch.weight(row)));
      weight += batch.weight(row);
    }
    if (weight > 0) total = std::hypot(total, norm / std::sqrt(weight));
  }
  return total;
}

struct Moments {
  std::vector<double> mean, spread;  // a spread is 0 if it is all rounding
  std::vector<Index> count;          // of the values that were observed
};

Moments moments_of(const char* name, const Matrix& values, const Batch& batch,
                   std::span<const Index> logs) {
  const Index columns = values.columns;
  const std::vector<std::uint8_t> flags = flags_of(name, logs, columns);
  check_logs(name, values, batch.rows, logs, ElementType::float64);
  // Sums are taken around the first value, which makes a constant column's mean exact, and squares
  // in units of the farthest value, so that they neither overflow nor vanish.
  std::vector<double> first(columns);
  std::vector<double> mean(columns);
  std::vector<double> reach(columns, smallest_value(ElementType::float64));
  std::vector<double> observed(columns);
  std::vector<Index> count(columns);
  for_each_value(values, batch, flags, [&](Index column, double value, double share) {
    if (count[column]++ == 0) first[column] = value;
    observed[column] += share;
    mean[column] += share * (value - first[column]);
    reach[column] = std::max(reach[column], std::abs(value - first[column]));
  });
  for (Index column = 0; column < columns; ++column) {
    if (count[column] == 0 || count[column] == batch.rows.count) observed[column] = 1;
    mean[column] /= observed[column];
  }
  std::vector<double> spread(columns);
  for_each_value(values, batch, flags, [&](Index column, double value, double share) {
    const double deviation = (value - first[column] - mean[column]) / reach[column];
    spread[column] += share * deviation * deviation;
  });
  for (Index column = 0; column < columns; ++column) {
    mean[column] += first[column];
    spread[column] = reach[column] * std::sqrt(spread[column] / observed[column]);
    const double rounding =
        std::max(0x1p-50 * std::abs(mean[column]), smallest_value(ElementType::float64));
    if (spread[column] <= rounding) spread[column] = 0;
  }
  return {std::move(mean), std::move(spread), std::move(count)};
}

MeasuredScaling scaling_from(const char* name, Moments moments, const Batch& batch,
                             std::span<const Index> logs) {
  std::vector<Index> constants;
  for (Index column = 0; column < std::ssize(moments.spread); ++column) {
    if (moments.spread[column] != 0) continue;
    moments.spread[column] = 1;
    if (batch.rows.count > 1) constants.push_back(column);
  }
  return {std::make_shared<Scaling>(name, std::move(moments.mean), std::move(moments.spread), logs),
          constants};
}

}  // namespace

Scaling::Scaling(const char* name, std::vector<double> shifts, std::vector<double> scales,
                 std::span<const Index> log_columns)
    : shift(std::move(shifts)),
      scale(std::move(scales)),
      log_flags(flags_of(name, log_columns, std::ssize(shift))) {
  if (shift.size() != scale.size()) {
    refuse(name, "_shift has ", shift.size(), " entries, but ", name, "_scale has ", scale.size());
  }
  for (std::size_t column = 0; column < shift.size(); ++column) {
    inverse.push_back(1 / scale[column]);
    if (log_flags[column] != 0) logs.push_back(static_cast<Index>(column));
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
  return first->shift == second->shift && first->scale == second->scale &&
         first->logs == second->logs;
}

void check_logs(const char* name, const Matrix& values, RowSet rows, std::span<const Index> columns,
                ElementType real) {
  if (columns.empty() || rows.count == 0) return;
  const double least = std::max(smallest_value(values.type), smallest_value(real));
  if (values.remote != nullptr) {
    const std::vector<double> lowest = values.remote->extremes(values, rows).lowest;
    if (!std::ranges::all_of(columns, [&](Index column) { return lowest[column] >= least; }))
      check_logs(name, OnHost(values).matrix(), rows, columns, real);
    return;
  }
  for (Index position = 0; position < rows.count; ++position) {
    for (const Index column : columns) {
      const double value = values.at(rows[position], column);
      if (!(value < least)) continue;
      refuse(Option{name}, " has ", value, " at ", values.place(rows[position], column),
             value > 0
                 ? R"(, which is too small: scale it, or use float64 arrays and dtype="float64")"
                 : text(", which has no logarithm: log_", name, " needs positive values"));
    }
  }
}

MeasuredScaling measure_scaling(const char* name, const Matrix& values, const Batch& batch,
                                std::span<const Index> logs) {
  return scaling_from(name, moments_of(name, values, batch, logs), batch, logs);
}

MeasuredScaling measure_targets(const Batch& batch, const Matrix& x, const Scaling& inputs,
                                std::span<const Index> logs) {
  Moments moments = moments_of("y", batch.examples.y, batch, logs);
  for (Index output = 0; batch.examples.jacobian && output < std::ssize(moments.spread); ++output) {
    double& spread = moments.spread[output];
    const Index count = moments.count[output];
    if (spread != 0 && count == batch.rows.count) continue;
    const double by_slopes = slope_scale(batch, *batch.examples.jacobian, x, inputs, output,
                                         std::ranges::find(logs, output) != logs.end());
    spread = spread == 0 ? by_slopes
                         : std::max(spread, by_slopes / std::sqrt(static_cast<double>(count)));
  }
  return scaling_from("y", std::move(moments), batch, logs);
}

}  // namespace rsg
