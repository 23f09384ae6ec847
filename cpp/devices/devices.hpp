// From a device's name to its back end.
#pragma once

#include "cpu/machine.hpp"
#include "train/backend.hpp"

namespace rsg {

// A GPU is first checked against the machine's CPU, once. Throws `DeviceError` if it is of no use.
Device open_device(DeviceId id, const cpu::Machine& machine);

}  // namespace rsg
