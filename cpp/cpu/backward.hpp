// The backward pass and the update, on the units in use.
//
// A task owns a block of a layer's inputs, and so whole rows of its weights. It passes the error
// down through the old weights, forms their gradient and applies it while they are in the cache. So
// no layer's whole gradient ever exists, and a layer needs one barrier.
#pragma once

#include <atomic>

#include "cpu/pass.hpp"

namespace rsg::cpu {

// Where a gradient goes: `target` moves against it.
template <class T>
class Descent {
 public:
  // A training step, with projection.
  Descent(const Pass<T>& pass, Parameters& weights, const Rates& rates)
      : pass_(pass),
        target_(weights),
        rates_(rates.layers),
        factor_(rates.schedule.factor(pass.masks.iteration)) {}

  // Adds the gradient to `sum`, which is a step at a rate of -1 with no box.
  Descent(const Pass<T>& pass, Parameters& sum) : pass_(pass), target_(sum), factor_(-1) {}

  void apply(Index l, Range inputs, Range outputs, Block<const T> gradient) {
    const bool training = !rates_.empty();
    const Layer& layer = pass_.architecture.layers[l];
    const bool boxed = training && inputs.first < layer.inputs;
    const double rate = training ? rates_[l] * factor_ : factor_;
    if (!pass_.kernels.update(
            pass_.rows_of(target_, l, inputs), pass_.work.levels[l + 1].columns(outputs), gradient,
            static_cast<T>(rate), static_cast<T>(boxed ? layer.limit : HUGE_VAL))) {
      finite_.store(false, std::memory_order_relaxed);
    }
  }

  [[nodiscard]] bool moves(Index l) const { return rates_.empty() || rates_[l] > 0; }
  [[nodiscard]] Fault fault() const { return finite_ ? Fault::none : Fault::weights; }

 private:
  const Pass<T>& pass_;
  Parameters& target_;
  std::span<const double> rates_;
  double factor_;
  std::atomic<bool> finite_ = true;
};

// Calls `work(inputs, next, thread)` on blocks that cover layer l's inputs in use and its biases.
// `next` is the block that the thread will probably take afterwards.
template <class T, class Work>
void for_each_input_block(const Pass<T>& pass, Index l, const Work& work) {
  const Index count = pass.work.levels[l].count;
  const Index threads = useful_threads(pass.rows.count, (l > 0 ? 2 : 1) * pass.weights_in_use(l),
                                       pass.thread_limit());
  const Index blocks = divide_up(count, backward_inputs);
  const Parts parts({0, count}, threads == 1 ? blocks : round_up(blocks, threads), column_grain);
  pass.crew.for_each(parts.count(), threads, [&](Index part, Index thread) {
    const bool last = part + 1 == parts.count();
    if (count > 0) work(parts[part], last ? Range{0, 0} : parts[part + 1], thread);
    if (part == 0 && pass.architecture.bias) work(pass.bias_row(l), Range{0, 0}, thread);
  });
}

// Leaves the product of the inputs' values and the outputs' errors in `scratch.weights`.
template <class T>
RSG_INLINE void form_gradient(const Pass<T>& pass, Block<const T> values, Block<const T> errors,
                              Shape shape, const Scratch<T>& scratch, const Lookahead& ahead) {
  // A few outputs would leave most lanes idle, so then the inputs fill the vectors. The sums and
  // their order are the same.
  const bool turn = shape.columns <= few_outputs && shape.rows >= column_grain;
  const Shape turned{shape.columns, shape.rows};
  pass.kernels.multiply({.shape = turn ? turned : shape,
                         .depth = pass.rows.count,
                         .left = turn ? errors : values,
                         .left_transposed = true,
                         .right = turn ? values : errors,
                         .start = pass.work.zeros,
                         .out = turn ? scratch.turned : scratch.weights},
                        ahead);
  if (turn) pass.kernels.transpose(scratch.turned, turned, scratch.weights);
}

template <class T>
void backward_block(const Pass<T>& pass, Descent<T>& descent, Index l, Range inputs, Range next,
                    Index thread) {
  const Level<T>& below = pass.work.levels[l];
  const Level<T>& above = pass.work.levels[l + 1];
  const Scratch<T>& scratch = pass.work.scratch[thread];
  const Index examples = pass.rows.count;
  const bool passes_down = l > 0;
  const Block<const T> values = below.values.at(0, inputs.first);

  const Parts parts = Parts::columns({0, above.count}, backward_outputs);
  for (Index j = 0; j < parts.count(); ++j) {
    const Range outputs = parts[j];
    const Block<const T> errors = above.values.at(0, outputs.first);
    if (passes_down) {
      pass.kernels.transpose(pass.block_of(pass.parameters, l, inputs, outputs, scratch.weights),
                             {inputs.size(), outputs.size()}, scratch.turned);
      pass.kernels.multiply({.shape = {examples, inputs.size()},
                             .depth = outputs.size(),
                             .left = errors,
                             .left_transposed = false,
                             .right = scratch.turned,
                             .start = j == 0 ? pass.work.zeros : scratch.errors,
                             .out = scratch.errors},
                            {});
    }
    if (!descent.moves(l)) continue;
    // Passing the error down has already brought this block's weights into the cache.
    const Lookahead ahead = !passes_down            ? pass.weights_ahead(l, inputs, outputs)
                            : j + 1 < parts.count() ? pass.weights_ahead(l, inputs, parts[j + 1])
                                                    : pass.weights_ahead(l, next, parts[0]);
    form_gradient(pass, values, errors, {inputs.size(), outputs.size()}, scratch, ahead);
    descent.apply(l, inputs, outputs, scratch.weights);
  }

  if (!passes_down) return;
  pass.kernels.activations[pass.architecture.activation.index].backward(
      below.values.at(0, inputs.first), scratch.errors, {examples, inputs.size()}, below.scale);
  pass.drop(below, {0, examples}, inputs);
}

template <class T>
void update_biases(const Pass<T>& pass, Descent<T>& descent, Index l, Index thread) {
  if (!descent.moves(l)) return;
  const Level<T>& above = pass.work.levels[l + 1];
  T* sums = pass.work.scratch[thread].biases;
  const Parts parts = Parts::columns({0, above.count}, backward_outputs);
  for (Index j = 0; j < parts.count(); ++j) {
    const Range outputs = parts[j];
    pass.kernels.sum_rows(above.values.at(0, outputs.first), {pass.rows.count, outputs.size()},
                          sums);
    descent.apply(l, pass.bias_row(l), outputs, {sums, 0});
  }
}

// Needs the loss's derivative in the last level, where `score` leaves it.
template <class T>
void backward(const Pass<T>& pass, Descent<T>& descent) {
  for (Index l = pass.architecture.depth() - 1; l >= 0; --l) {
    for_each_input_block(pass, l, [&](Range inputs, Range next, Index thread) {
      if (inputs.first == pass.bias_row(l).first) {
        update_biases(pass, descent, l, thread);
      } else {
        backward_block(pass, descent, l, inputs, next, thread);
      }
    });
  }
}

// The update alone, from a whole gradient.
template <class T>
void descend(const Pass<T>& pass, Descent<T>& descent, const Parameters& gradient) {
  for (Index l = 0; l < pass.architecture.depth(); ++l) {
    if (!descent.moves(l)) continue;
    const Parts parts = Parts::columns({0, pass.work.levels[l + 1].count}, backward_outputs);
    for_each_input_block(pass, l, [&](Range inputs, Range, Index thread) {
      const Block<T> scratch = pass.work.scratch[thread].weights;
      for (Index j = 0; j < parts.count(); ++j) {
        descent.apply(l, inputs, parts[j], pass.block_of(gradient, l, inputs, parts[j], scratch));
      }
    });
  }
}

}  // namespace rsg::cpu
