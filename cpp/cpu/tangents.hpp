// Derivatives along a direction, and their own gradient.
//
// A direction v goes up as tangents, t' = slope * (t W), and reaches a level as J v. A function of
// J v meets the weights twice. They multiply the tangents: that part of its gradient is summed in
// `tangent_gradient`. And they decide the slopes: that part is summed in `second_order_errors`,
// which a later sweep takes down with the loss's errors.
#pragma once

#include <algorithm>

#include "cpu/reverse.hpp"

namespace rsg::cpu {

// From the first level's tangents, of which only `inputs` count, through the first `layers` layers.
// The last layer of a network stops at the tangents of its logits.
template <class T>
void pass_tangents_up(const Pass<T>& pass, Range inputs, Index layers) {
  for (Index l = 0; l < layers; ++l) {
    const Level<T>& above = pass.work.levels[l + 1];
    const Flow<T> flow{pass.work.levels[l].tangents, l == 0 ? inputs : pass.units(l),
                       above.sum_tangents, false};
    const Index threads = useful_threads(
        pass.rows.count, flow.inputs.size() * pass.work_per_input(l), pass.thread_limit());
    for_each_tile(pass, l, threads, [&](Range examples, Range outputs, Index thread) {
      pass_up(pass, l, flow, examples, outputs, thread, [&](Range units) {
        if (l + 1 == pass.architecture.depth()) return;
        pass.drop(above, above.sum_tangents, examples, units);
        pass.through(l + 1, above.sum_tangents.at(examples.first, units.first), &Level<T>::tangents,
                     examples, units);
      });
    });
  }
}

// Makes each input's tangent 1, so that the range of one input is the direction of that input.
template <class T>
void load_unit_tangents(const Pass<T>& pass) {
  const Level<T>& level = pass.work.levels.front();
  for (Index e = 0; e < pass.rows.count; ++e)
    std::fill_n(level.tangents.row(e), level.count, level.scale);
  pass.drop(level, level.tangents, pass.all_examples(), pass.units(0));
}

// The errors of the tangents take their place.
template <class T>
struct TangentSink {
  static constexpr auto errors = &Level<T>::tangents;
  const Pass<T>& pass;
  bool forms_gradient = true;

  // Before the first direction, for the first `layers` layers.
  void clear(Index layers) const {
    const auto zero = [](Block<T> block, Index rows, Index columns) {
      for (Index row = 0; row < rows; ++row)
        std::fill_n(block.row(row), round_up(columns, cache_line / bytes_of<T>), T{0});
    };
    for (Index l = 0; l < layers; ++l) {
      const Level<T>& above = pass.work.levels[l + 1];
      if (forms_gradient)
        zero(pass.work.levels[l].tangent_gradient, pass.work.levels[l].count, above.count);
      zero(above.second_order_errors, pass.rows.count, above.count);
    }
  }

  // From the errors of level `top`, after `pass_tangents_up` with the same `inputs`.
  void sweep(Range inputs, Index top) {
    for (Index l = top - 1; l >= 0; --l)
      reverse_layer(pass, *this, l, l == 0 ? inputs : pass.units(l), l > 0, forms_gradient);
  }

  void take_biases(const InputBlock<T>& /*block*/) const {}

  [[nodiscard]] Block<const T> values(const InputBlock<T>& block) const {
    return pass.work.levels[block.layer].tangents.at(0, block.inputs.first);
  }

  void take_weights(const InputBlock<T>& block, Block<const T> values, Range outputs,
                    const Lookahead& /*ahead*/) const {
    const Level<T>* const level = &pass.work.levels[block.layer];
    const Block<T> sum = level->tangent_gradient.at(block.inputs.first, outputs.first);
    form_gradient<T>(pass, block, outputs, values, level[1].tangents, sum, sum, {});
  }

  void take_errors(const InputBlock<T>& block) const {
    const Level<T>& level = pass.work.levels[block.layer];
    const Index first = block.inputs.first;
    pass.activation().add_slope_derivative(level.second_order_errors.at(0, first),
                                           block.scratch.errors, level.sum_tangents.at(0, first),
                                           level.sums.at(0, first),
                                           {pass.rows.count, block.inputs.size()}, level.scale);
    pass.through(block.layer, block.scratch.errors, errors, pass.all_examples(), block.inputs);
  }
};

}  // namespace rsg::cpu
