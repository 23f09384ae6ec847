// The parameters of losses: Huber's delta, and the levels of quantiles.
#pragma once

#include "model/architecture.hpp"

namespace rsg {

// What can be checked without knowing the outputs.
void check_loss_parameter(const std::string& loss, const std::optional<PerLayer>& parameter);

// For `Architecture::loss_parameters`.
std::vector<double> checked_loss_parameters(const NetworkOptions& options,
                                            const Architecture& architecture);

// The constant with the least loss at one output, if that is not the targets' mean. `targets` are
// in standard units.
std::optional<double> best_constant(const Architecture& architecture, Index output,
                                    std::span<const double> targets,
                                    std::span<const double> weights);

}  // namespace rsg
