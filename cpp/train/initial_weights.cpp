#include "train/initial_weights.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "base/random.hpp"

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

// Each function is a random walk, whose spread is near that of a standard input.
void draw_embedding(const Embedding& embedding, std::uint64_t seed, Parameters& parameters) {
  const Stream stream{seed, Purpose::weights, 1, 0};
  const double range = 3 / std::sqrt(static_cast<double>(embedding.bins));
  const OutputMatrix rises = parameters.view(rises_tensor);
  for (Index c = 0; c < embedding.count(); ++c) {
    for_each_draw(stream, c, embedding.used_bins[c] * embedding.size,
                  [&](Index place, std::uint64_t draw) {
                    rises.set(c, place, range * signed_fraction(draw));
                  });
  }
  const OutputMatrix gains = parameters.view(gains_tensor);
  for (Index unit = 0; unit < gains.rows; ++unit) gains.set(unit, 0, 1);
}

}  // namespace

Network draw_network(const Architecture& architecture, std::uint64_t seed) {
  Network network{architecture, Parameters(architecture)};
  if (architecture.embedding) draw_embedding(*architecture.embedding, seed, network.parameters);
  for (Index l = 0; l < architecture.matrices(); ++l) {
    const Layer& layer = architecture.layers[l];
    const bool hidden = l + 1 < architecture.depth();
    const double gain = hidden ? architecture.activation.gain : 1;
    const double glorot = std::sqrt(6 / static_cast<double>(layer.inputs + layer.outputs));
    const double limit = architecture.weights_of(l).limit;
    const double range = std::min(gain * glorot, limit);
    const double room = limit - range;
    const double centre = hidden ? 0 : std::clamp(output_centre(architecture), -room, room);

    const Stream stream{seed, Purpose::weights, 0, l};
    const OutputMatrix weights = network.weights(l);
    for (Index input = 0; input < layer.inputs; ++input) {
      for_each_draw(stream, input, layer.outputs, [&](Index output, std::uint64_t draw) {
        weights.set(output, input, centre + range * signed_fraction(draw));
      });
    }
  }
  constrain(network);
  return network;
}

}  // namespace rsg
