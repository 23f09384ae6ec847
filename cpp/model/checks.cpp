#include "model/checks.hpp"

#include <algorithm>
#include <cmath>

#include "base/remote.hpp"

namespace rsg {
namespace {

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
      if (std::isnan(value) || rule.allows({value, value, value == std::floor(value), true}))
        continue;
      refuse(Option{batch.examples.labelled ? "y" : "x"}, " has ", value, " at ",
             y.place(row, column), ": ",
             rule.advice != nullptr
                 ? rule.advice
                 : text("with ", rule.highest + 1, " outputs, a class is a whole number from 0 to ",
                        rule.highest));
    }
    if (rule.one_hot && positive != 1) {
      refuse(Option{"y"}, " marks ", positive, " classes at ", Place{.row = row},
             ": the hinge loss needs exactly one");
    }
  }
}

void check_missing(const Architecture& architecture, const Batch& batch) {
  if (!architecture.objective.separable || batch.examples.y.columns != architecture.outputs()) {
    refuse(Option{"y"},
           " is left out or has missing values, which needs a column for each output, and neither "
           "a softmax ",
           "output nor the hinge loss");
  }
  if (!batch.examples.jacobian || !has_logs(architecture.y_scaling)) return;
  for (Index position = 0; position < batch.rows.count; ++position) {
    const Index row = batch.rows[position];
    for (const Index output : architecture.y_scaling->logs) {
      if (!std::isnan(batch.examples.y.at(row, output))) continue;
      for (Index input = 0; input < architecture.inputs(); ++input) {
        if (std::isnan(batch.examples.jacobian->of_output(output).at(row, input))) continue;
        refuse(Option{"y"}, " is missing at ", batch.examples.y.place(row, output),
               ", but under log_y its slopes need its value");
      }
    }
  }
}

void check_slopes_suit(const Architecture& architecture, const Jacobians& slopes) {
  if (slopes.outputs != architecture.outputs()) {
    refuse(Option{"jacobian"}, " and y have ", slopes.outputs, " outputs, but the network has ",
           architecture.outputs());
  }
  if (architecture.embedding)
    architecture.refuse_embedding(Message::of("training on a ", Option{"jacobian"}));
  if (architecture.layers[0].keep < 1)
    refuse("an input that is dropped has no slope: with a jacobian, the first keep must be 1");
}

Shape mask_shape(MaskPer mask_per, const Layer& layer, Index rows) {
  if (mask_per == MaskPer::batch) return {.rows = layer.inputs, .columns = 1, .flat = true};
  if (mask_per == MaskPer::sample) return {.rows = rows, .columns = layer.inputs};
  return {.rows = rows, .columns = layer.outputs * layer.inputs, .folded = layer.inputs};
}

}  // namespace

void check_inputs(const Architecture& architecture, const Matrix& x, RowSet rows) {
  if (x.columns != architecture.inputs()) {
    refuse("x has shape ", x.shape(), ", but the network needs ",
           Shape{x.rows, architecture.inputs()}, ": a ", Axis::column, " for each input");
  }
  check_fits("x", x, rows, architecture.type);
  if (architecture.x_scaling)
    check_logs("x", x, rows, architecture.x_scaling->logs, architecture.type);
}

void check_vectors(const Architecture& architecture, const Matrix& x, const char* name,
                   const Matrix& vectors, Index entries, const char* entry) {
  check_inputs(architecture, x, all_rows(x));
  if (vectors.rows != x.rows || vectors.columns != entries) {
    refuse(Option{name}, " has shape ", vectors.shape(), ", but needs ", Shape{x.rows, entries},
           ": a ", Axis::row, " for each of x, and a ", Axis::column, " for each ", entry);
  }
  check_fits(name, vectors, all_rows(vectors), architecture.type);
}

void check_targets(const Architecture& architecture, const Batch& batch,
                   const TargetSummary& summary) {
  const Matrix& y = batch.examples.y;
  const Index outputs = architecture.outputs();
  if (architecture.is_autoencoder() == batch.examples.labelled) {
    refuse(architecture.is_autoencoder() ? "an autoencoder's targets are its inputs: leave y out"
                                         : "a network needs targets: pass y");
  }
  if (y.columns != outputs &&
      std::string_view(architecture.objective.loss) == Quantile::loss_name) {
    refuse("y has shape ", y.shape(), ", but the quantile loss needs ", Shape{y.rows, outputs},
           ": for several quantiles of one target, repeat it in a ", Axis::column, " for each");
  }
  if (!y.flat && y.columns != outputs) {
    refuse("y has shape ", y.shape(), ", but the network needs ", Shape{y.rows, outputs}, ", or ",
           Shape{y.rows, 1, true}, outputs > 1 ? " for class numbers" : "");
  }
  if (y.flat && outputs > 1 && architecture.y_scaling) {
    refuse("y has shape ", y.shape(),
           ", which means class numbers, but this network's outputs are standardized values");
  }
  if (batch.examples.jacobian) check_slopes_suit(architecture, *batch.examples.jacobian);
  if (summary.missing) check_missing(architecture, batch);
  if (batch.examples.labelled && architecture.y_scaling &&
      summary.lowest < smallest_value(ElementType::float32))
    check_logs("y", y, batch.rows, architecture.y_scaling->logs, architecture.type);
  const TargetRule rule = target_rule(architecture, y);
  if (!rule.allows(summary)) refuse_targets(rule, batch);
}

void check_masks(const Architecture& architecture, std::span<const Matrix> masks, Index rows) {
  if (architecture.embedding)
    architecture.refuse_embedding(Message::of("a step or gradient under given ", Option{"masks"}));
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
  const Batch batch = make_batch(examples, examples.chosen.value_or(all_rows(examples.x)), storage);
  check_inputs(architecture, examples.x, batch.rows);
  check_targets(architecture, batch, summarize_targets(batch));
  return batch;
}

void check_dataset(const Architecture& architecture, const Dataset& data) {
  const Batch& batch = data.batch();
  const auto positive = [&](Index column) {
    return data.range().lowest()[column] >= smallest_value(ElementType::float32);
  };
  check_inputs(architecture, batch.examples.x, {});
  const bool known_to_fit =
      (data.fits_float32() || architecture.type == ElementType::float64) &&
      (!architecture.x_scaling || std::ranges::all_of(architecture.x_scaling->logs, positive));
  if (!known_to_fit) check_inputs(architecture, batch.examples.x, batch.rows);
  check_targets(architecture, batch, data.targets());
}

}  // namespace rsg
