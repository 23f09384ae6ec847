// The forward pass, on the units in use.
#pragma once

#include "cpu/loading.hpp"
#include "cpu/products.hpp"

namespace rsg::cpu {

// Some outputs of layer l, for some examples.
template <class T>
void forward_block(const Pass<T>& pass, Index l, Range examples, Range outputs, Index thread) {
  const Level<T>& below = pass.work.levels[l];
  const Level<T>& above = pass.work.levels[l + 1];
  const Flow<T> flow{below.values, {0, below.count}, above.sums, true};
  pass_up(pass, l, flow, examples, outputs, thread, [&](Range columns) {
    if (l + 1 == pass.architecture.depth()) return;
    pass.activation().forward(above.values.at(examples.first, columns.first),
                              above.sums.at(examples.first, columns.first),
                              {examples.size(), columns.size()}, above.scale);
    pass.drop(above, above.values, examples, columns);
  });
}

// Takes x through the first `layers` layers, and calls `finish` on ranges of examples that cover
// them all. The last layer of a network stops at its logits.
template <class T, class Finish>
void forward(const Pass<T>& pass, const Matrix& x, Index layers, const Finish& finish) {
  const Range all{0, pass.rows.count};
  const auto all_outputs = [&](Index l) { return Range{0, pass.work.levels[l + 1].count}; };
  const Index weights = pass.work_below(layers);
  const Index threads = useful_threads(all.size(), weights, pass.thread_limit());
  const Parts shares(all, threads, 1);

  if (threads == 1 || weights <= all.size() / threads * weights_per_own_row) {
    pass.pool.for_each(shares.count(), threads, [&](Index share, Index thread) {
      load_inputs(pass, x, shares[share]);
      for (Index l = 0; l < layers; ++l)
        forward_block(pass, l, shares[share], all_outputs(l), thread);
      finish(shares[share]);
    });
    return;
  }

  pass.pool.for_each(shares.count(), threads,
                     [&](Index share, Index) { load_inputs(pass, x, shares[share]); });
  for (Index l = 0; l < layers; ++l) {
    for_each_tile(pass, l, useful_threads(all.size(), pass.work_of(l), threads),
                  [&](Range examples, Range outputs, Index thread) {
                    forward_block(pass, l, examples, outputs, thread);
                  });
  }
  const Index finishers =
      useful_threads(all.size(), output_work * pass.work.levels[layers].count, threads);
  pass.pool.for_each(shares.count(), finishers, [&](Index share, Index) { finish(shares[share]); });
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
    pass.objective().score(level.values.at(examples.first, 0), work.targets.at(examples.first, 0),
                           {examples.size(), level.width}, pass.architecture.loss_parameters.data(),
                           work.factors + examples.first, work.losses + examples.first);
  });
  return add_losses(work, pass.rows.count, loss);
}

}  // namespace rsg::cpu
