// Choosing a learning rate. docs/algorithm.md has the method and its reasons.
#pragma once

#include "train/run.hpp"

namespace rsg {

// A power of ten to a multiple of a quarter, which the plan's stopping distributions allow. The
// plan's own rate is not read. It costs about 0.4 of the run.
double choose_rate(const Network& network, const Dataset& data, const RunPlan& plan,
                   const Device& device, Pacer& pacer);

}  // namespace rsg
