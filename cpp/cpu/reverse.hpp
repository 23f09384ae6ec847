// The reverse sweep, which every derivative takes. It starts from the errors that a seed has left
// in the last level, and hands what it finds to a sink, a block at a time:
//   Sink::errors                     the member of `Level` in which it keeps the errors
//   take_errors(block)               those of a block's inputs, which lie in its scratch
// A sink of the weights' gradient has three more:
//   take_biases(block)               once for a layer
//   values(block)                    what the block's weights multiplied on the way up
//   take_weights(block, values, outputs, ahead)
//
// A task passes the error down through a block of old weights, and then lets the sink at them while
// they are in the cache. So no layer's whole gradient need exist, and a layer needs one barrier.
#pragma once

#include "cpu/products.hpp"

namespace rsg::cpu {

// For these inputs of layer l: passes the error down, or hands over the gradient, or both.
template <class T, class Sink>
void reverse_layer(const Pass<T>& pass, Sink& sink, Index l, Range inputs, bool passes_down,
                   bool forms_gradient) {
  constexpr bool takes_gradient = requires { &Sink::take_weights; };
  const bool of_weights = forms_gradient && !pass.layer(l).transposed;
  if (!passes_down && !forms_gradient) return;
  const Index products = passes_down && of_weights ? 2 : 1;
  for_each_input_block(pass, l, inputs, products, [&](const InputBlock<T>& block) {
    [[maybe_unused]] Block<const T> values{};  // NOLINT(misc-const-correctness): some sinks set it
    if constexpr (takes_gradient) {
      if (forms_gradient && block.inputs.first == 0) sink.take_biases(block);
      if (of_weights && block.inputs.size() > 0) values = sink.values(block);
    }
    if (block.inputs.size() == 0) return;
    for_each_output_part(pass, block, [&](Range outputs, const Lookahead& ahead) {
      if (passes_down)
        pass_down<T>(pass, block, pass.work.levels[l + 1].*Sink::errors, outputs,
                     of_weights ? Lookahead{} : ahead);
      if constexpr (takes_gradient) {
        // Passing the error down has already brought this part's weights into the cache.
        if (of_weights)
          sink.take_weights(block, values, outputs,
                            passes_down ? ahead : pass.weights_ahead(l, block.inputs, outputs));
      }
    });
    if (passes_down) sink.take_errors(block);
  });
}

// Takes a block's errors through its activation, and adds those that tangents have left there.
template <class T>
RSG_INLINE void store_errors(const Pass<T>& pass, const InputBlock<T>& block,
                             Block<T> Level<T>::* errors, Index tangent_layers) {
  const Level<T>& level = pass.work.levels[block.layer];
  const Index first = block.inputs.first;
  pass.through(block.layer, block.scratch.errors, errors, pass.all_examples(), block.inputs);
  if (block.layer == 0 || block.layer > tangent_layers) return;
  pass.kernels.add((level.*errors).at(0, first), level.second_order_errors.at(0, first),
                   {pass.rows.count, block.inputs.size()});
}

// Keeps each level's errors beside its values, so that one forward pass serves many sweeps.
template <class T>
struct ErrorSink {
  static constexpr auto errors = &Level<T>::tangents;
  const Pass<T>& pass;
  Index tangent_layers;  // from the first on, that a `TangentSink` has been through

  void take_errors(const InputBlock<T>& block) const {
    store_errors(pass, block, errors, tangent_layers);
  }
};

// From the last level's tangents down to those of level `lowest`.
template <class T>
void pass_errors_down(const Pass<T>& pass, Index lowest = 0, Index tangent_layers = 0) {
  ErrorSink<T> sink{pass, tangent_layers};
  for (Index l = pass.architecture.depth() - 1; l >= lowest; --l)
    reverse_layer(pass, sink, l, pass.units(l), true, false);
}

}  // namespace rsg::cpu
