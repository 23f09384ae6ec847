// The measure of progress that the paper's bounds are about.
#pragma once

#include <cmath>
#include <span>

#include "model/parameters.hpp"

namespace rsg {

// One weight's projected gradient, in a box and under a max-norm. Neither form subtracts the moved
// weight from the old one, which would lose a small gradient.
template <class T>
RSG_INLINE T slope_in_box(T weight, T gradient, T limit, T inverse_rate) {
  const T lowest = (weight - limit) * inverse_rate;
  const T highest = (weight + limit) * inverse_rate;
  const T raised = gradient < lowest ? lowest : gradient;
  return highest < raised ? highest : raised;
}

// `factor` is the `shrinkage` of its unit, from the squares of the unit's moved weights.
template <class T>
RSG_INLINE T slope_in_ball(T weight, T gradient, double factor, double rate) {
  return static_cast<T>(factor * gradient + (1 - factor) / rate * weight);
}

RSG_INLINE double shrinkage(double squares, double max_norm) {
  const double factor = max_norm / ::sqrt(squares);
  return factor < 1 ? factor : 1;
}

// Adds weight decay's mean over the masks: under batch masks, a weight decays only when it is kept.
void add_decay(const Architecture& architecture, const Parameters& weights, double decay,
               Parameters& gradient);

// Turns a gradient into (W - P(W - rate gradient)) / rate, where P projects on the constraints.
// That is zero for a layer of rate 0, which does not move.
void project_gradient(const Architecture& architecture, const Parameters& weights,
                      std::span<const double> rates, Parameters& gradient);

double squared_norm(ElementType type, const Parameters& parameters);

}  // namespace rsg
