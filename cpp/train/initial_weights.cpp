#include "train/initial_weights.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "train/random.hpp"

namespace rsg {
namespace {

// Sigmoid outputs that all start at a half, when most targets are zero, are pushed down together by
// the first steps. At a large rate they overshoot, and some saturate for good. So they start near
// one class's share instead, but no lower than a tenth, where the slope is still healthy.
double output_centre(const Architecture& architecture) {
  const Layer& layer = architecture.layers.back();
  const double resting = architecture.depth() > 1 ? architecture.activation.resting : 0;
  if (resting == 0 || std::string_view(architecture.objective.output) != Sigmoid::name) return 0;
  const double logit = -std::log(std::clamp(static_cast<double>(layer.outputs - 1), 1.0, 9.0));
  return logit / std::max(1.0, resting * layer.keep * static_cast<double>(layer.inputs));
}

}  // namespace

Network draw_network(const Architecture& architecture, std::uint64_t seed) {
  Network network{architecture, Parameters(architecture)};
  for (Index l = 0; l < architecture.depth(); ++l) {
    const Layer& layer = architecture.layers[l];
    const bool hidden = l + 1 < architecture.depth();
    const double gain = hidden ? architecture.activation.gain : 1;
    const double glorot = std::sqrt(6 / static_cast<double>(layer.inputs + layer.outputs));
    const double range = std::min(gain * glorot, layer.limit);
    const double room = layer.limit - range;
    const double centre = hidden ? 0 : std::clamp(output_centre(architecture), -room, room);
    const auto weight = [&](std::uint64_t draw) {
      return std::clamp(centre + range * (2 * fraction(draw) - 1), -layer.limit, layer.limit);
    };

    const Stream stream{seed, Purpose::weights, 0, l};
    const OutputMatrix weights = network.parameters.weights(l);
    for (Index input = 0; input < layer.inputs; ++input) {
      for (Index output = 0; output < layer.outputs; output += 2) {
        const Pair drawn =
            stream.pair(static_cast<std::uint32_t>(output / 2), static_cast<std::uint32_t>(input));
        weights.set(output, input, weight(drawn.first));
        if (output + 1 < layer.outputs) weights.set(output + 1, input, weight(drawn.second));
      }
    }
  }
  return network;
}

}  // namespace rsg
