// What a reverse sweep starts from: the derivative of a loss, or a cotangent on the outputs.
#pragma once

#include "cpu/forward.hpp"

namespace rsg::cpu {

// Not inlined: in its caller the sum lives in memory, and each addition waits for a store.
template <class T>
[[gnu::noinline]] double add_losses(const Workspace<T>& work, Index rows, double loss) {
  for (Index e = 0; e < rows; ++e) {
    loss += static_cast<double>(work.factors[e]) * static_cast<double>(work.losses[e]);
  }
  return loss;
}

// Gives each missing target and its logit the values at which the loss and its slope are zero.
template <class T>
void skip_missing(const Pass<T>& pass, Range examples) {
  const Level<T>& last = pass.work.levels.back();
  const T logit = pass.architecture.objective.linear ? 0 : -10'000;
  for (Index e = examples.first; e < examples.end; ++e) {
    for (Index output = 0; output < last.width; ++output) {
      if (!std::isnan(pass.work.targets.row(e)[output])) continue;
      pass.work.targets.row(e)[output] = 0;
      last.values.row(e)[output] = logit + 0 * last.values.row(e)[output];  // an overflow shows
    }
  }
}

// From the logits, which stay.
template <class T>
void keep_predictions(const Pass<T>& pass, Range examples) {
  const Level<T>& last = pass.work.levels.back();
  const Shape shape{examples.size(), last.width};
  const Block<T> predictions = pass.work.predictions.at(examples.first, 0);
  pass.kernels.scale(predictions, last.values.at(examples.first, 0), shape, 1);
  pass.objective().predict(predictions, shape);
}

// The forward pass and the loss. Leaves each example's loss, and the derivative of their share of
// the batch's loss in the last level.
template <class T>
void score(const Pass<T>& pass, const Batch& batch) {
  const Workspace<T>& work = pass.work;
  forward(pass, batch.examples.x, pass.architecture.depth(), [&](Range examples) {
    const Level<T>& level = work.levels.back();
    load_targets(pass, batch, examples);
    if (batch.examples.jacobian && !pass.architecture.objective.linear)
      keep_predictions(pass, examples);
    if (batch.examples.skips_missing) skip_missing(pass, examples);
    pass.objective().score(level.values.at(examples.first, 0), work.targets.at(examples.first, 0),
                           {examples.size(), level.width}, pass.architecture.loss_parameters.data(),
                           work.factors + examples.first, work.losses + examples.first);
  });
}

// The forward pass, up to `predictions`.
template <class T>
void find_predictions(const Pass<T>& pass, const Matrix& x) {
  forward(pass, x, pass.architecture.depth(),
          [&](Range examples) { keep_predictions(pass, examples); });
}

// Multiplies by the derivative of the predictions by the logits: a cotangent goes back, or a
// tangent forward.
template <class T>
void through_output(const Pass<T>& pass, Block<const T> from, Block<T> to) {
  const Block<T> predictions = pass.work.predictions;
  const Shape shape{pass.rows.count, pass.work.levels.back().width};
  if (pass.architecture.objective.linear) {
    pass.kernels.scale(to, from, shape, 1);
    return;
  }
  pass.kernels.scale(
      to, pass.only_example < 0 ? predictions : Block<T>{predictions.row(pass.only_example), 0},
      shape, 1);
  pass.objective().pull_back(to, from, shape);
}

// Puts a cotangent of 1 in `targets`: for example e, on output `first + e * step`.
template <class T>
void load_unit_cotangent(const Pass<T>& pass, Index first, Index step = 0) {
  const Block<T> targets = pass.work.targets;
  std::fill_n(targets.data, pass.rows.count * targets.stride, T{0});
  for (Index e = 0; e < pass.rows.count; ++e) targets.row(e)[first + e * step] = 1;
}

// That, taken back to the last level's tangents.
template <class T>
void seed_output(const Pass<T>& pass, Index first, Index step = 0) {
  load_unit_cotangent(pass, first, step);
  through_output<T>(pass, pass.work.targets, pass.work.levels.back().tangents);
}

// After `pass_tangents_up`, for the cotangent u in `targets`: seeds the derivative of u . J v. Its
// part by the last tangents replaces them, and that by the logits is in `second_order_errors`.
template <class T>
void seed_tangents(const Pass<T>& pass) {
  const Workspace<T>& work = pass.work;
  const Level<T>& last = work.levels.back();
  if (!pass.architecture.objective.linear) {
    pass.objective().second_order(work.predictions, work.targets, last.tangents,
                                  {pass.rows.count, last.width});
    through_output<T>(pass, last.tangents, last.second_order_errors);
  }
  through_output<T>(pass, work.targets, last.tangents);
}

}  // namespace rsg::cpu
