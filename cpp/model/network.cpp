#include "model/network.hpp"

#include <algorithm>
#include <cmath>

#include "base/remote.hpp"
#include "model/max_norm.hpp"

namespace rsg {
namespace {

// What the values of one array must obey.
struct Constraint {
  double allowed;  // a larger value is an error, unless it is to be projected
  double limit;    // what values are clipped to
  std::string name;
};

void copy_checked(const ArrayName& name, const Matrix& from, const OutputMatrix& to,
                  const Constraint& constraint, bool project) {
  if (from.shape() != to.shape()) {
    refuse(name, " has shape ", from.shape(), ", but the network needs ", to.shape());
  }
  check_fits(name, from, all_rows(from), to.type);
  for_each_place(from, [&](Index row, Index column) {
    const double value = from.at(row, column);
    if (!project && std::abs(value) > constraint.allowed) {
      refuse(name, " has ", value, " at ", from.place(row, column), ", which ", constraint.name,
             " does not allow: pass project=True to move it inside");
    }
    to.set(row, column, std::clamp(value, -constraint.limit, constraint.limit));
  });
}

void check_norms(const ArrayName& name, const Matrix& weights, double max_norm, ElementType type) {
  // Weights that were scaled to the limit elsewhere can be a hair over it. That is no error.
  const bool single = type == ElementType::float32 || weights.type == ElementType::float32;
  const double slack =
      single ? norm_rounding<float>(weights.columns) : norm_rounding<double>(weights.columns);
  for (Index row = 0; row < weights.rows; ++row) {
    double squares = 0;
    for (Index column = 0; column < weights.columns; ++column) {
      squares += weights.at(row, column) * weights.at(row, column);
    }
    if (std::sqrt(squares) > max_norm * (1 + slack)) {
      refuse(name, " has a norm of ", std::sqrt(squares), " at ", Place{.row = row},
             ", which max_norm=", max_norm, " does not allow: pass project=True to move it inside");
    }
  }
}

void limit_layer_norms(Network& network, Index l) {
  const Layer& layer = network.architecture.layers[l];
  with_real(network.architecture.type, [&]<class T>(T) {
    for (Index first = 0; first < layer.outputs; first += norm_strip) {
      if (!limit_norms(network.parameters.layer<T>(l) + first, network.parameters.stride(l),
                       layer.inputs, smaller(norm_strip, layer.outputs - first), layer.max_norm)) {
        refuse("weights", Subscript{l}, " is too large to be scaled to max_norm=", layer.max_norm);
      }
    }
  });
}

void disconnect(Network& network, std::span<const Index> inputs, std::span<const Index> outputs) {
  const Index last = network.architecture.depth() - 1;
  const OutputMatrix first_weights = network.parameters.weights(0);
  for (const Index input : inputs) {
    for (Index unit = 0; unit < first_weights.rows; ++unit) first_weights.set(unit, input, 0);
  }
  for (const Index output : outputs) {
    network.parameters.biases(last).set(output, 0, 0);
    if (network.architecture.tied) continue;
    const OutputMatrix weights = network.parameters.weights(last);
    for (Index unit = 0; unit < weights.columns; ++unit) weights.set(output, unit, 0);
  }
}

void check_count(const char* name, std::span<const Matrix> arrays, Index wanted) {
  if (std::ssize(arrays) != wanted) {
    refuse(name, " needs ", wanted, " arrays, one for each layer, but has ", arrays.size());
  }
}

}  // namespace

Network make_network(const Architecture& architecture, std::span<const Matrix> weights,
                     std::span<const Matrix> biases, bool project) {
  check_count("weights", weights, architecture.matrices());
  check_count("biases", biases, architecture.depth());
  Network network{architecture, Parameters(architecture)};
  for (Index l = 0; l < architecture.matrices(); ++l) {
    const Layer& layer = architecture.layers[l];
    const ArrayName name("weights", l);
    // Clipping to 0.1 in float32 gives a hair more than 0.1. That is no error.
    double allowed = layer.box;
    if (weights[l].type == ElementType::float32 && allowed <= largest_value(weights[l].type)) {
      allowed = std::max<double>(allowed, static_cast<float>(allowed));
    }
    copy_checked(name, weights[l], network.parameters.weights(l),
                 {allowed, layer.limit, text("box=", layer.box)}, project);
    if (!std::isfinite(layer.max_norm)) continue;
    if (!project) check_norms(name, weights[l], layer.max_norm, architecture.type);
    limit_layer_norms(network, l);
  }
  const double bias_limit = architecture.bias ? HUGE_VAL : 0;
  for (Index l = 0; l < architecture.depth(); ++l) {
    copy_checked({"biases", l}, biases[l], network.parameters.biases(l),
                 {bias_limit, bias_limit, "bias=False"}, project);
  }
  return network;
}

Parameters make_parameters(const Architecture& architecture, std::span<const Matrix> weights,
                           std::span<const Matrix> biases) {
  Architecture unbound = architecture;
  unbound.bias = true;
  for (Layer& layer : unbound.layers) layer.box = layer.limit = layer.max_norm = HUGE_VAL;
  return make_network(unbound, weights, biases, false).parameters;
}

Network standardized(const Network& network, const Dataset& data, bool must_scale_y) {
  const Architecture& architecture = network.architecture;
  const Batch& batch = data.batch();
  const Matrix& y = batch.examples.y;
  check_inputs(architecture, batch.examples.x, {});
  const bool classes = y.flat && architecture.outputs() > 1;
  const bool values =
      batch.examples.labelled && !architecture.tied && architecture.predicts_values() && !classes;
  if (must_scale_y && !values) {
    refuse(
        R"(y can be standardized only if it holds values for output="linear" under the squared loss: leave y out)");
  }
  MeasuredScaling targets{architecture.tied ? nullptr : architecture.y_scaling, {}};
  if (values) {
    check_dataset(architecture, data);
    targets = measure_scaling("y", y, batch);
  }
  const OnHost x(batch.examples.x);
  const MeasuredScaling inputs = measure_scaling("x", x.matrix(), batch);
  Network result{architecture.scaled(inputs.scaling, targets.scaling), network.parameters.copy(),
                 network.seen};
  if (!network.seen.known() && !architecture.notes->imported) {
    disconnect(result, inputs.constants, architecture.tied ? inputs.constants : targets.constants);
  } else if (!same_scaling(result.architecture.x_scaling, architecture.x_scaling) ||
             !same_scaling(result.architecture.y_scaling, architecture.y_scaling)) {
    refuse(
        "this network has been trained, so another scaling would change its predictions: "
        "go on with it as it is, or standardize it before any training or pretraining");
  }
  return result;
}

void constrain(Network& network) {
  for (Index l = 0; l < network.architecture.matrices(); ++l) {
    const Layer& layer = network.architecture.layers[l];
    if (std::isfinite(layer.max_norm)) limit_layer_norms(network, l);
    if (!std::isfinite(layer.limit)) continue;
    with_real(network.architecture.type, [&]<class T>(T) {
      const auto limit = static_cast<T>(layer.limit);
      for (T& weight :
           std::span(network.parameters.layer<T>(l), layer.inputs * network.parameters.stride(l))) {
        weight = std::clamp(weight, -limit, limit);
      }
    });
  }
}

double largest_difference(const Network& first, const Network& second) {
  return with_real(first.architecture.type, [&]<class T>(T) {
    const auto ours = first.parameters.all<T>();
    const auto theirs = second.parameters.all<T>();
    double largest = 0;
    for (std::size_t i = 0; i < ours.size(); ++i) {
      const double difference = std::abs(ours[i] - theirs[i]);
      if (difference > largest || std::isnan(difference)) largest = difference;
    }
    return largest;
  });
}

}  // namespace rsg
