#include "model/network.hpp"

#include <algorithm>
#include <cmath>

namespace rsg {
namespace {

// What the values of one array must obey.
struct Constraint {
  double allowed;  // a larger value is an error, unless it is to be projected
  double limit;    // what values are clipped to
  std::string name;
};

void copy_checked(const std::string& name, const Matrix& from, const OutputMatrix& to,
                  const Constraint& constraint, bool project) {
  if (from.shape() != to.shape()) {
    refuse(name, " has shape ", from.shape(), ", but the network needs ", to.shape());
  }
  check_fits(name.c_str(), from, all_rows(from), to.type);
  for_each_place(from, [&](Index row, Index column) {
    const double value = from.at(row, column);
    if (!project && std::abs(value) > constraint.allowed) {
      refuse(name, " has ", value, " at ", from.place(row, column), ", which ", constraint.name,
             " does not allow: pass project=True to move it inside");
    }
    to.set(row, column, std::clamp(value, -constraint.limit, constraint.limit));
  });
}

}  // namespace

Network make_network(const Architecture& architecture, std::span<const Matrix> weights,
                     std::span<const Matrix> biases, bool project) {
  for (const auto& [name, arrays] : {std::pair{"weights", weights}, {"biases", biases}}) {
    if (std::ssize(arrays) != architecture.depth()) {
      refuse(name, " needs ", architecture.depth(), " arrays, one for each layer, but has ",
             arrays.size());
    }
  }
  Network network{architecture, Parameters(architecture)};
  const double bias_limit = architecture.bias ? HUGE_VAL : 0;
  for (Index l = 0; l < architecture.depth(); ++l) {
    const Layer& layer = architecture.layers[l];
    // Clipping to 0.1 in float32 gives a hair more than 0.1. That is no error.
    double allowed = layer.box;
    if (weights[l].type == ElementType::float32 && allowed <= largest_value(weights[l].type)) {
      allowed = std::max<double>(allowed, static_cast<float>(allowed));
    }
    copy_checked(text("weights[", l, "]"), weights[l], network.parameters.weights(l),
                 {allowed, layer.limit, text("box=", layer.box)}, project);
    copy_checked(text("biases[", l, "]"), biases[l], network.parameters.biases(l),
                 {bias_limit, bias_limit, "bias=False"}, project);
  }
  return network;
}

}  // namespace rsg
