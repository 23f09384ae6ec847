#pragma once

#include <cstdint>

#include "model/network.hpp"

namespace rsg {

// A network with random weights that suit its activation and meet its constraints, and zero biases.
Network draw_network(const Architecture& architecture, std::uint64_t seed);

}  // namespace rsg
