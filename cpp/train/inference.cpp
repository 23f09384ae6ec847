#include "train/inference.hpp"

#include <algorithm>
#include <cmath>

#include "train/sampling.hpp"

namespace rsg {
namespace {

void check_result(const Architecture& architecture, const OutputMatrix& out, Index rows_each) {
  const Matrix result = out.read_only();
  const Index row = first_misfit(result, all_rows(result), out.type);
  if (row < result.rows) {
    refuse_overflow(architecture, "the result for ", Place{.row = row / rows_each}, " of x");
  }
}

}  // namespace

Index layers_through_hidden(const Architecture& architecture, Index layer) {
  const Index hidden = architecture.depth() - 1;
  if (hidden == 0) refuse("this network has no hidden layer");
  check_range("layer", layer, -hidden, hidden - 1);
  return (layer < 0 ? layer + hidden : layer) + 1;
}

void predict(Evaluator& evaluator, const Architecture& architecture, const Matrix& x, Index layers,
             const OutputMatrix& out) {
  check_inputs(architecture, x, all_rows(x));
  evaluator.predict(x, layers, {}, out);
  check_result(architecture, out, 1);
}

void check_samples(const Architecture& architecture, const Matrix& x, Index draws) {
  check_range("draws", draws, 1, most_batch_rows);
  check_inputs(architecture, x, {});
  if (std::ranges::all_of(architecture.layers,
                          [](const Layer& layer) { return layer.keep == 1; })) {
    refuse("this network keeps every unit, so all its samples would be equal: train with keep < 1");
  }
}

void predict_samples(Evaluator& evaluator, const Architecture& architecture, const Matrix& x,
                     Index draws, std::uint64_t seed, const OutputMatrix& out) {
  check_samples(architecture, x, draws);
  check_inputs(architecture, x, all_rows(x));
  OutputMatrix part = out;
  part.rows = x.rows;
  for (Index draw = 0; draw < draws; ++draw) {
    part.data = out.address(draw * x.rows, 0);
    evaluator.predict(x, architecture.depth(), Masks::for_sampling(seed, draw), part);
    check_result(architecture, part, 1);
  }
}

void jacobian(Evaluator& evaluator, const Architecture& architecture, const Matrix& x,
              const OutputJacobians& out) {
  check_inputs(architecture, x, all_rows(x));
  evaluator.jacobian(x, out);
  if (out.first.row_stride == out.outputs * out.output_stride) {  // then one look is quicker
    OutputMatrix all = out.of_row(0);
    all.rows *= x.rows;
    check_result(architecture, all, out.outputs);
    return;
  }
  for (Index output = 0; output < out.outputs; ++output)
    check_result(architecture, out.of_output(output), 1);
}

void jvp(Evaluator& evaluator, const Architecture& architecture, const Matrix& x, const Matrix& v,
         const OutputMatrix& out) {
  check_vectors(architecture, x, "v", v, architecture.inputs(), "input");
  evaluator.jvp(x, v, out);
  check_result(architecture, out, 1);
}

void vjp(Evaluator& evaluator, const Architecture& architecture, const Matrix& x, const Matrix& u,
         const OutputMatrix& out) {
  check_vectors(architecture, x, "u", u, architecture.outputs(), "output");
  evaluator.vjp(x, u, out);
  check_result(architecture, out, 1);
}

void hessian(Evaluator& evaluator, const Architecture& architecture, const Matrix& x,
             const OutputMatrix& out) {
  check_inputs(architecture, x, all_rows(x));
  evaluator.hessian(x, out);
  check_result(architecture, out, architecture.outputs() * architecture.inputs());
}

void backward(Evaluator& evaluator, const Architecture& architecture, const Matrix& x,
              const Matrix& u, Parameters& gradient, const OutputMatrix* inputs) {
  check_vectors(architecture, x, "u", u, architecture.outputs(), "output");
  evaluator.backward(x, u, gradient, inputs);
  if (inputs != nullptr) check_result(architecture, *inputs, 1);
  if (!gradient.finite()) refuse_overflow(architecture, "the gradient");
}

double evaluate(Evaluator& evaluator, const Architecture& architecture, const Examples& examples) {
  std::vector<Index> storage;
  const double loss = evaluator.loss(checked_batch(architecture, examples, storage), {});
  if (!std::isfinite(loss)) refuse_overflow(architecture, "the loss");
  return loss;
}

double sampled_loss(Evaluator& evaluator, const Architecture& architecture, const Dataset& data,
                    Index most_rows) {
  check_dataset(architecture, data);
  std::vector<Index> storage;
  const double loss = evaluator.loss(sample_of(data.batch(), most_rows, storage), {});
  return std::isfinite(loss) ? loss : HUGE_VAL;
}

double differentiate(Evaluator& evaluator, const Architecture& architecture,
                     const Examples& examples, const GivenMasks& masks, Parameters& gradient) {
  std::vector<Index> storage;
  const Batch batch = checked_batch(architecture, examples, storage);
  if (masks) check_masks(architecture, *masks, examples.x.rows);
  const double loss = evaluator.gradient(
      batch, masks ? Masks{.source = Masks::Source::given, .given = *masks} : Masks{}, gradient);
  if (!std::isfinite(loss) || !gradient.finite()) refuse_overflow(architecture, "the gradient");
  return loss;
}

}  // namespace rsg
