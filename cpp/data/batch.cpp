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
  const auto& weight = examples.sample_weight;
  if (weight && (!weight->flat || weight->rows != x.rows)) {
    refuse(Option{"sample_weight"}, " needs one number for each ", Axis::row, ": it has shape ",
           weight->shape(), " and x has shape ", x.shape());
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
  check_fits(batch.examples.labelled ? "y" : "x", y, batch.rows, ElementType::float64);
  TargetSummary summary{HUGE_VAL, -HUGE_VAL, true, true};
  with_real(y.type, [&]<class T>(T) {
    for (Index position = 0; position < batch.rows.count; ++position) {
      Index positive = 0;
      for (Index column = 0; column < y.columns; ++column) {
        const auto value = static_cast<double>(read_as<T>(y.address(batch.rows[position], column)));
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
