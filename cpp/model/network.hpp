// The problem: an architecture with weights. It never changes, so threads may share it.
#pragma once

#include <span>

#include "model/checks.hpp"
#include "model/parameters.hpp"

namespace rsg {

struct Network {
  Architecture architecture;
  Parameters parameters;  // finite, and inside the architecture's constraints
  InputRange seen = {};   // in training

  [[nodiscard]] Network copy() const { return {architecture, parameters.copy(), seen}; }
};

// A network with a caller's weights, (outputs, inputs), and biases, (outputs,). Values outside the
// constraints are an error, unless `project` moves them inside.
Network make_network(const Architecture& architecture, std::span<const Matrix> weights,
                     std::span<const Matrix> biases, bool project);

// Finite values of the same shapes that no constraint binds, such as an optimizer's state.
Parameters make_parameters(const Architecture& architecture, std::span<const Matrix> weights,
                           std::span<const Matrix> biases);

// An untrained network, with the scaling of these rows. Their targets are measured if they are
// values; others keep their scaling, and are refused if `must_scale_y`. The weights from a constant
// input and to a constant target become zero, where those rows give them no gradient.
Network standardized(const Network& network, const Dataset& data, bool must_scale_y);

// Moves finite weights to the nearest that meet their layers' boxes and norms.
void constrain(Network& network);

// Between the weights and biases of two networks of one shape. NaN if either has one.
double largest_difference(const Network& first, const Network& second);

}  // namespace rsg
