// The derivatives of a prediction by its inputs, by one backward pass for each output.
#pragma once

#include <algorithm>

#include "cpu/products.hpp"

namespace rsg::cpu {

// Needs the outputs in the last level, and leaves one output's derivatives in the first level's
// tangents.
template <class T>
void differentiate_output(const Pass<T>& pass, Index output) {
  const Workspace<T>& work = pass.work;
  const Range examples{0, pass.rows.count};
  const Level<T>& last = work.levels.back();
  std::fill_n(work.targets.data, examples.size() * work.targets.stride, T{0});
  for (Index e = 0; e < examples.end; ++e) work.targets.row(e)[output] = 1;
  pass.kernels.scale(last.tangents, last.values, {examples.size(), last.width}, 1);
  pass.objective().pull_back(last.tangents, work.targets, {examples.size(), last.width});

  for (Index l = pass.architecture.depth() - 1; l >= 0; --l) {
    const Level<T>& below = work.levels[l];
    for_each_input_block(pass, l, {0, below.count}, 1, [&](const InputBlock<T>& block) {
      for_each_output_part(pass, block, [&](Range outputs, const Lookahead& ahead) {
        pass_down<T>(pass, block, work.levels[l + 1].tangents, outputs, ahead);
      });
      if (l > 0) {
        pass.through(below, block.scratch.errors, below.tangents, examples, block.inputs);
      } else {
        pass.kernels.scale(below.tangents.at(0, block.inputs.first), block.scratch.errors,
                           {examples.size(), block.inputs.size()}, below.scale);
      }
    });
  }
}

// Writes what `differentiate_output` left, in the user's units.
template <class T>
void write_derivatives(const Pass<T>& pass, Index output, const OutputMatrix& out) {
  const Architecture& architecture = pass.architecture;
  const Scaling* inputs = architecture.x_scaling.get();
  const double scale = architecture.y_scaling ? architecture.y_scaling->scale[output] : 1;
  for (Index e = 0; e < pass.rows.count; ++e) {
    const T* slopes = pass.work.levels.front().tangents.row(e);
    for (Index input = 0; input < out.columns; ++input) {
      const double slope = slopes[input] * scale * (inputs != nullptr ? inputs->inverse[input] : 1);
      // Rounded to the result's type first, so that the type of `out` changes no digit.
      out.set(pass.rows[e] * architecture.outputs() + output, input,
              architecture.y_scaling ? slope : static_cast<T>(slope));
    }
  }
}

}  // namespace rsg::cpu
