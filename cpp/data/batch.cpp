#include "data/batch.hpp"

#include <algorithm>
#include <cmath>

#include "base/remote.hpp"
#include "data/input_range.hpp"

namespace rsg {
namespace {

void check_shapes(const Examples& examples) {
  const Matrix& x = examples.x;
  const Matrix& y = examples.y;
  if (x.rows == 0 || x.columns == 0 || y.columns == 0) {
    const Axis axis = x.rows == 0 ? Axis::row : Axis::column;
    if (!examples.labelled) refuse("there are no ", axis, "s: x has shape ", x.shape());
    refuse("there are no ", axis, "s: x has shape ", x.shape(), " and y has shape ", y.shape());
  }
  if (y.rows != x.rows) {
    refuse("x and y need the same number of ", Axis::row, "s: x has shape ", x.shape(),
           " and y has shape ", y.shape());
  }
  if (const auto& slopes = examples.jacobian;
      slopes && (slopes->first.rows != x.rows || slopes->outputs != y.columns ||
                 slopes->first.columns != x.columns)) {
    refuse(Option{"jacobian"}, " has ", slopes->first.rows, " examples, ", slopes->outputs,
           " outputs and ", slopes->first.columns, " inputs, but x and y have ", x.rows, ", ",
           y.columns, " and ", x.columns);
  }
  const auto& weight = examples.sample_weight;
  if (weight && (!weight->flat || weight->rows != x.rows)) {
    refuse(Option{"sample_weight"}, " needs one number for each ", Axis::row, ": it has shape ",
           weight->shape(), " and x has shape ", x.shape());
  }
}

void check_slopes(const Jacobians& slopes, RowSet rows, bool skips_missing) {
  for (Index output = 0; output < slopes.outputs; ++output) {
    const Matrix part = slopes.of_output(output);
    for (Index position = first_misfit(part, rows, ElementType::float64); position < rows.count;
         ++position) {
      for (Index input = 0; input < part.columns; ++input) {
        const double value = part.at(rows[position], input);
        if (std::isfinite(value) || (skips_missing && std::isnan(value))) continue;
        refuse(Option{"jacobian"}, " has ", std::isnan(value) ? "NaN" : text(value), " at ",
               Place{.row = rows[position]}, ", output ", Position{output}, ", input ",
               Position{input}, ": every slope must be finite",
               std::isnan(value) ? R"(, unless missing="skip")" : "");
      }
    }
  }
}

// Adds a row unless its weight is zero. The mean is a running one, which cannot overflow.
void admit(const Matrix& weights, Index row, std::vector<Index>& rows, double& mean) {
  const double weight = weights.at(row, 0);
  if (weight < smallest_value(weights.type)) return;
  rows.push_back(row);
  mean += (weight - mean) / static_cast<double>(rows.size());
}

}  // namespace

Examples Examples::with_slopes(const Jacobians& slopes) const {
  static constexpr double unobserved = std::numeric_limits<double>::quiet_NaN();
  Examples result = *this;
  result.jacobian = slopes;
  if (labelled) return result;
  result.y = {reinterpret_cast<const std::byte*>(&unobserved), ElementType::float64, x.rows,
              slopes.outputs};
  result.labelled = result.skips_missing = true;
  if (!skips_missing && x.rows > 0) {
    std::vector<Index> storage;
    check_slopes(slopes, make_batch(result, all_rows(x), storage).rows, false);
  }
  return result;
}

Batch make_batch(const Examples& examples, RowSet chosen, std::vector<Index>& storage) {
  check_shapes(examples);
  if (!examples.sample_weight) return {examples, chosen};
  const Matrix& weights = *examples.sample_weight;
  check_fits("sample_weight", weights, chosen, ElementType::float64);
  storage.clear();
  double mean = 0;
  for (Index position = 0; position < chosen.count; ++position) {
    const Index row = chosen[position];
    const double weight = weights.at(row, 0);
    if (weight < 0)
      refuse(Option{"sample_weight"}, " has ", weight, " at ", weights.place(row, 0),
             ": it cannot be negative");
    admit(weights, row, storage, mean);
  }
  if (storage.empty())
    refuse(Option{"sample_weight"}, " is zero for every ", Axis::row, ": at least one must count");
  return {examples, {storage.data(), std::ssize(storage)}, mean};
}

Batch batch_at(const Examples& examples, RowSet members, std::span<const Index> positions,
               std::vector<Index>& storage) {
  storage.clear();
  double mean = 1;
  if (const auto& weights = examples.sample_weight) {
    mean = 0;
    for (const Index position : positions) admit(*weights, members[position], storage, mean);
  } else {
    for (const Index position : positions) storage.push_back(members[position]);
  }
  return {examples, {storage.data(), std::ssize(storage)}, mean};
}

TargetSummary summarize_targets(const Batch& batch) {
  const Matrix& y = batch.examples.y;
  if (y.remote != nullptr) {  // an autoencoder's, which are never labels
    const InputRange range = InputRange::of(y, batch.rows);
    return {std::ranges::min(range.lowest()), std::ranges::max(range.highest()), false, false};
  }
  const char* const name = batch.examples.labelled ? "y" : "x";
  const bool skips = batch.examples.skips_missing;
  if (!skips) check_fits(name, y, batch.rows, ElementType::float64);
  if (batch.examples.jacobian) check_slopes(*batch.examples.jacobian, batch.rows, skips);
  TargetSummary summary{HUGE_VAL, -HUGE_VAL, true, true};
  with_real(y.type, [&]<class T>(T) {
    for (Index position = 0; position < batch.rows.count; ++position) {
      Index positive = 0;
      for (Index column = 0; column < y.columns; ++column) {
        const auto value = static_cast<double>(read_as<T>(y.address(batch.rows[position], column)));
        if (skips && !std::isfinite(value)) {
          if (std::isinf(value)) {
            refuse(Option{name}, " has ", value, " at ", y.place(batch.rows[position], column),
                   ": only NaN stands for a missing value");
          }
          summary.missing = true;
          continue;
        }
        summary.lowest = std::min(summary.lowest, value);
        summary.highest = std::max(summary.highest, value);
        summary.whole = summary.whole && value == std::floor(value);
        positive += value > 0 ? 1 : 0;
      }
      summary.one_hot = summary.one_hot && positive == 1;
    }
  });
  return summary;
}

}  // namespace rsg
