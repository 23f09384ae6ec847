// A guard against a faulty card, driver or compiler.
#pragma once

#include "train/backend.hpp"

namespace rsg {

// Makes a few small steps on both, and throws `DeviceError` if they differ by more than rounding.
void check_against(const BackendFactory& trusted, const BackendFactory& suspect, DeviceId id);

}  // namespace rsg
