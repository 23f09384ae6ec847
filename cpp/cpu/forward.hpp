// The forward pass, on the units in use.
#pragma once

#include "cpu/loading.hpp"

namespace rsg::cpu {

// Some outputs of layer l, for some examples.
template <class T>
void forward_block(const Pass<T>& pass, Index l, Range examples, Range outputs, Index thread) {
  const Level<T>& below = pass.work.levels[l];
  const Level<T>& above = pass.work.levels[l + 1];
  const Scratch<T>& scratch = pass.work.scratch[thread];
  if (outputs.size() == 0) return;
  const Parts input_parts = Parts::columns({0, below.count}, forward_inputs);
  const Parts output_parts = Parts::columns(outputs, forward_outputs);

  for (Index i = 0; i < input_parts.count(); ++i) {
    const Range inputs = input_parts[i];
    const bool last_inputs = i + 1 == input_parts.count();
    for (Index j = 0; j < output_parts.count(); ++j) {
      const Range columns = output_parts[j];
      const Shape shape{examples.size(), columns.size()};
      const Block<T> sums = above.values.at(examples.first, columns.first);
      Block<const T> start = sums;
      if (i == 0) {
        start = {
            pass.block_of(pass.parameters, l, pass.bias_row(l), columns, {scratch.biases, 0}).data,
            0};
      }
      Lookahead ahead{};
      if (j + 1 < output_parts.count()) {
        ahead = pass.weights_ahead(l, inputs, output_parts[j + 1]);
      } else if (!last_inputs) {
        ahead = pass.weights_ahead(l, input_parts[i + 1], output_parts[0]);
      }
      pass.kernels.multiply(
          {.shape = shape,
           .depth = inputs.size(),
           .left = below.values.at(examples.first, inputs.first),
           .left_transposed = false,
           .right = pass.block_of(pass.parameters, l, inputs, columns, scratch.weights),
           .start = start,
           .out = sums},
          ahead);
      if (!last_inputs || l + 1 == pass.architecture.depth()) continue;
      pass.kernels.activations[pass.architecture.activation.index].forward(sums, shape,
                                                                           above.scale);
      pass.drop(above, examples, columns);
    }
  }
}

// Takes x through the first `layers` layers, and calls `finish` on ranges of examples that cover
// them all. The last layer of a network stops at its logits.
template <class T, class Finish>
void forward(const Pass<T>& pass, const Matrix& x, Index layers, const Finish& finish) {
  const Range all{0, pass.rows.count};
  const auto all_outputs = [&](Index l) { return Range{0, pass.work.levels[l + 1].count}; };
  Index weights = 0;
  for (Index l = 0; l < layers; ++l) weights += pass.weights_in_use(l);
  const Index threads = useful_threads(all.size(), weights, pass.thread_limit());
  const Parts shares(all, threads, 1);

  if (threads == 1 || weights <= all.size() / threads * weights_per_own_row) {
    pass.crew.for_each(shares.count(), threads, [&](Index share, Index thread) {
      load_inputs(pass, x, shares[share]);
      for (Index l = 0; l < layers; ++l)
        forward_block(pass, l, shares[share], all_outputs(l), thread);
      finish(shares[share]);
    });
    return;
  }

  pass.crew.for_each(shares.count(), threads,
                     [&](Index share, Index) { load_inputs(pass, x, shares[share]); });
  for (Index l = 0; l < layers; ++l) {
    const Index helpers = useful_threads(all.size(), pass.weights_in_use(l), threads);
    const Parts columns(all_outputs(l), helpers, column_grain);
    const Parts rows(all, helpers / columns.count(), 1);
    pass.crew.for_each(columns.count() * rows.count(), helpers, [&](Index task, Index thread) {
      forward_block(pass, l, rows[task / columns.count()], columns[task % columns.count()], thread);
    });
  }
  finish(all);
}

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
    pass.kernels.objectives[pass.architecture.objective.index].score(
        level.values.at(examples.first, 0), work.targets.at(examples.first, 0),
        {examples.size(), level.width}, work.factors + examples.first,
        work.losses + examples.first);
  });
  return add_losses(work, pass.rows.count, loss);
}

}  // namespace rsg::cpu
