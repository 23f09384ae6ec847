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

// The forward pass and the loss. Leaves the loss's derivative in the last level, and returns
// `loss` plus these rows' share of the batch's loss.
template <class T>
[[nodiscard]] double score(const Pass<T>& pass, const Batch& batch, double loss = 0) {
  const Workspace<T>& work = pass.work;
  forward(pass, batch.examples.x, pass.architecture.depth(), [&](Range examples) {
    const Level<T>& level = work.levels.back();
    load_targets(pass, batch, examples);
    pass.objective().score(level.values.at(examples.first, 0), work.targets.at(examples.first, 0),
                           {examples.size(), level.width}, pass.architecture.loss_parameters.data(),
                           work.factors + examples.first, work.losses + examples.first);
  });
  return add_losses(work, pass.rows.count, loss);
}

// The forward pass, up to the outputs in the last level. Calls `finish` as `forward` does.
template <class T, class Finish>
void find_outputs(const Pass<T>& pass, const Matrix& x, const Finish& finish) {
  forward(pass, x, pass.architecture.depth(), [&](Range examples) {
    const Level<T>& last = pass.work.levels.back();
    pass.objective().predict(last.values.at(examples.first, 0), {examples.size(), last.width});
    finish(examples);
  });
}

// After `find_outputs`: takes the cotangent in `targets` back to the logits, in `to`.
template <class T>
void seed_cotangent(const Pass<T>& pass, Block<T> to) {
  const Level<T>& last = pass.work.levels.back();
  const Shape shape{pass.rows.count, last.width};
  pass.kernels.scale(to, last.values, shape, 1);
  pass.objective().pull_back(to, pass.work.targets, shape);
}

// The same for a cotangent of 1 on one output, in the last level's tangents.
template <class T>
void seed_output(const Pass<T>& pass, Index output) {
  const Block<T> targets = pass.work.targets;
  std::fill_n(targets.data, pass.rows.count * targets.stride, T{0});
  for (Index e = 0; e < pass.rows.count; ++e) targets.row(e)[output] = 1;
  seed_cotangent(pass, pass.work.levels.back().tangents);
}

}  // namespace rsg::cpu
