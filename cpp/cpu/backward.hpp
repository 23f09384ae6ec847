// The backward pass, with the update fused into it.
//
// A task passes the error down through a block of old weights, forms their gradient and applies it
// while they are in the cache. So no layer's whole gradient ever exists, and a layer needs one
// barrier.
#pragma once

#include "cpu/descent.hpp"

namespace rsg::cpu {

template <class T>
void update_biases(const Pass<T>& pass, Descent<T>& descent, Index l, T* sums) {
  const Level<T>& above = pass.work.levels[l + 1];
  const Parts parts = Parts::columns({0, above.count}, backward_outputs);
  for (Index j = 0; j < parts.count(); ++j) {
    const Range outputs = parts[j];
    pass.kernels.sum_rows(above.errors.at(0, outputs.first), {pass.rows.count, outputs.size()},
                          sums);
    descent.move_biases(l, outputs, {sums, 0});
  }
}

// The values of a block's inputs: in place, or a compact copy where that pays.
template <class T>
RSG_INLINE Block<const T> values_of(const Pass<T>& pass, const InputBlock<T>& block) {
  const Block<const T> values = pass.work.levels[block.layer].values.at(0, block.inputs.first);
  if (values.stride * bytes_of<T> < distant_row_bytes ||
      pass.work.levels[block.layer + 1].count < outputs_worth_a_copy) {
    return values;
  }
  pass.kernels.scale(block.scratch.values, values, {pass.rows.count, block.inputs.size()}, 1);
  return block.scratch.values;
}

template <class T>
RSG_INLINE void update_weights(const Pass<T>& pass, Descent<T>& descent, const InputBlock<T>& block,
                               Block<const T> values, Range outputs, const Lookahead& ahead) {
  const Level<T>& below = pass.work.levels[block.layer];
  const Level<T>& above = pass.work.levels[block.layer + 1];
  const Block<T> gradient = narrowed(block.scratch.weights, outputs.size());
  const Block<const T> start = below.penalty_gradient.data == nullptr
                                   ? pass.work.zeros
                                   : below.penalty_gradient.at(block.inputs.first, outputs.first);
  form_gradient<T>(pass, block, outputs, values, above.errors, start, gradient, ahead);
  if (pass.architecture.shares_weights(block.layer)) {
    form_gradient<T>(pass, block, outputs,
                     pass.work.levels[block.layer + 2].errors.at(0, block.inputs.first),
                     above.values, gradient, gradient, {});
  }
  descent.move_weights(block.layer, block.inputs, outputs, gradient);
}

// Passes the error down through layer l, or updates it, or both.
template <class T>
void backward_layer(const Pass<T>& pass, Descent<T>& descent, Index l, bool passes_down,
                    bool updates) {
  const Level<T>& below = pass.work.levels[l];
  const Range examples{0, pass.rows.count};
  const bool moves_weights = updates && !pass.layer(l).transposed;
  const Index products = passes_down && moves_weights ? 2 : 1;
  if (!passes_down && !updates) return;
  for_each_input_block(pass, l, {0, below.count}, products, [&](const InputBlock<T>& block) {
    const Range inputs = block.inputs;
    if (updates && inputs.first == 0 && pass.architecture.bias)
      update_biases(pass, descent, l, block.scratch.biases);
    if (inputs.size() == 0) return;
    const Block<const T> values = moves_weights ? values_of(pass, block) : Block<const T>{};
    for_each_output_part(pass, block, [&](Range outputs, const Lookahead& ahead) {
      if (passes_down)
        pass_down<T>(pass, block, pass.work.levels[l + 1].errors, outputs,
                     moves_weights ? Lookahead{} : ahead);
      // Passing the error down has already brought this part's weights into the cache.
      if (moves_weights)
        update_weights(pass, descent, block, values, outputs,
                       passes_down ? ahead : pass.weights_ahead(l, inputs, outputs));
    });
    if (!passes_down) return;
    pass.through(below, block.scratch.errors, below.errors, examples, inputs);
    if (below.penalty_errors.data == nullptr) return;
    pass.kernels.add(below.errors.at(0, inputs.first), below.penalty_errors.at(0, inputs.first),
                     {examples.size(), inputs.size()});
  });
  if (updates) descent.limit_norms(l);
}

// Needs the loss's derivative in the last level, where `score` leaves it.
template <class T>
void backward(const Pass<T>& pass, Descent<T>& descent, Update update) {
  for (Index l = pass.architecture.depth() - 1; l >= 0; --l) {
    const bool first = update == Update::sequential;
    if (first) backward_layer(pass, descent, l, false, descent.moves(l));
    backward_layer(pass, descent, l, l > 0, !first && descent.moves(l));
  }
}

}  // namespace rsg::cpu
