// The solver's passes over the rows, on the CPU.
#pragma once

#include "cpu/machine.hpp"
#include "train/backend.hpp"

namespace rsg::cpu {

ResidualsFactory residuals_factory(const Machine& machine);

}  // namespace rsg::cpu
