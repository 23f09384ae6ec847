// The measure of progress that the paper's bounds are about.
#pragma once

#include <span>

#include "model/parameters.hpp"

namespace rsg {

// Adds weight decay's mean over the masks: under batch masks, a weight decays only when it is kept.
void add_decay(const Architecture& architecture, const Parameters& weights, double decay,
               Parameters& gradient);

// Turns a gradient into (W - P(W - rate gradient)) / rate, where P projects on the constraints.
// That is zero for a layer of rate 0, which does not move.
void project_gradient(const Architecture& architecture, const Parameters& weights,
                      std::span<const double> rates, Parameters& gradient);

double squared_norm(ElementType type, const Parameters& parameters);

}  // namespace rsg
