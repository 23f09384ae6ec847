#include "model/batch.hpp"

#include <algorithm>
#include <cmath>

#include "model/input_range.hpp"
#include "model/remote.hpp"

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
    refuse("sample_weight needs one number for each ", Axis::row, ": it has shape ",
           weight->shape(), " and x has shape ", x.shape());
  }
}

// The values that targets may take, and what to say of one that does not.
struct TargetRule {
  double lowest;
  double highest;
  bool whole;
  bool one_hot;
  const char* advice;  // null for class numbers

  [[nodiscard]] bool allows(const TargetSummary& summary) const {
    return summary.lowest >= lowest && summary.highest <= highest && (summary.whole || !whole) &&
           (summary.one_hot || !one_hot);
  }
};

TargetRule target_rule(const Architecture& architecture, const Matrix& y) {
  const Index outputs = architecture.outputs();
  const double largest = largest_value(architecture.type);
  if (y.flat && outputs > 1) return {0, static_cast<double>(outputs - 1), true, false, nullptr};
  switch (architecture.objective.targets) {
    case Targets::probabilities:
      return {
          0, 1, false, false,
          R"(targets of a sigmoid or softmax output lie in [0, 1]. For others, use output="linear")"};
    case Targets::labels:
      return {-1, 1, true, outputs > 1,
              "the hinge loss takes 1 for the right class, and 0 or -1 for a wrong one"};
    case Targets::counts:
      return {0, largest, false, false,
              "the Poisson loss takes targets of 0 or more, which the network's dtype can hold"};
    case Targets::any:
      break;
  }
  return {-largest, largest, false, false,
          R"(that is too large for float32. Scale it, or use dtype="float64")"};
}

// Finds the first target that breaks the rule.
void refuse_targets(const TargetRule& rule, const Batch& batch) {
  const OnHost readable(batch.examples.y);
  const Matrix& y = readable.matrix();
  for (Index position = 0; position < batch.rows.count; ++position) {
    const Index row = batch.rows[position];
    Index positive = 0;
    for (Index column = 0; column < y.columns; ++column) {
      const double value = y.at(row, column);
      positive += value > 0 ? 1 : 0;
      if (rule.allows({value, value, value == std::floor(value), true})) continue;
      refuse(batch.examples.labelled ? "y" : "x", " has ", value, " at ", y.place(row, column),
             ": ",
             rule.advice != nullptr
                 ? rule.advice
                 : text("with ", rule.highest + 1, " outputs, a class is a whole number from 0 to ",
                        rule.highest));
    }
    if (rule.one_hot && positive != 1) {
      refuse("y marks ", positive, " classes at ", Place{.row = row},
             ": the hinge loss needs exactly one");
    }
  }
}

Shape mask_shape(MaskPer mask_per, const Layer& layer, Index rows) {
  if (mask_per == MaskPer::batch) return {.rows = layer.inputs, .columns = 1, .flat = true};
  if (mask_per == MaskPer::sample) return {.rows = rows, .columns = layer.inputs};
  return {.rows = rows, .columns = layer.outputs * layer.inputs, .folded = layer.inputs};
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
      refuse("sample_weight has ", weight, " at ", weights.place(row, 0),
             ": it cannot be negative");
    admit(weights, row, storage, mean);
  }
  if (storage.empty())
    refuse("sample_weight is zero for every ", Axis::row, ": at least one must count");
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

void check_inputs(const Architecture& architecture, const Matrix& x, RowSet rows) {
  if (x.columns != architecture.inputs()) {
    refuse("x has shape ", x.shape(), ", but the network needs ",
           Shape{x.rows, architecture.inputs()}, ": a ", Axis::column, " for each input");
  }
  check_fits("x", x, rows, architecture.type);
}

void check_targets(const Architecture& architecture, const Batch& batch,
                   const TargetSummary& summary) {
  const Matrix& y = batch.examples.y;
  const Index outputs = architecture.outputs();
  if (architecture.tied == batch.examples.labelled) {
    refuse(architecture.tied ? "an autoencoder's targets are its inputs: leave y out"
                             : "a network needs targets: pass y");
  }
  if (!y.flat && y.columns != outputs) {
    refuse("y has shape ", y.shape(), ", but the network needs ", Shape{y.rows, outputs}, ", or ",
           Shape{y.rows, 1, true}, outputs > 1 ? " for class numbers" : "");
  }
  if (y.flat && outputs > 1 && architecture.y_scaling) {
    refuse("y has shape ", y.shape(),
           ", which means class numbers, but this network's outputs are standardized values");
  }
  const TargetRule rule = target_rule(architecture, y);
  if (!rule.allows(summary)) refuse_targets(rule, batch);
}

void check_masks(const Architecture& architecture, std::span<const Matrix> masks, Index rows) {
  if (std::ssize(masks) != architecture.matrices()) {
    refuse("masks needs ", architecture.matrices(), " arrays, one for each layer's input, but has ",
           masks.size());
  }
  for (Index l = 0; l < architecture.matrices(); ++l) {
    const Shape wanted = mask_shape(architecture.mask_per, architecture.layers[l], rows);
    const Matrix& mask = masks[l];
    if (mask.shape() != wanted) {
      refuse("masks", Subscript{l}, " has shape ", mask.shape(), ", but mask_per=\"",
             name_of(architecture.mask_per), "\" needs ", wanted);
    }
  }
}

Batch checked_batch(const Architecture& architecture, const Examples& examples,
                    std::vector<Index>& storage) {
  const Batch batch = make_batch(examples, all_rows(examples.x), storage);
  check_inputs(architecture, examples.x, batch.rows);
  check_targets(architecture, batch, summarize_targets(batch));
  return batch;
}

}  // namespace rsg
