// The derivatives of a prediction by its inputs.
#pragma once

#include "cpu/pass.hpp"

namespace rsg::cpu {

// Writes the first level's tangents, as one output's derivatives in the user's units.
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
