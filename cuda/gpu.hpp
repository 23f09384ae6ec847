// All that the rest of the library knows of CUDA. A build without it has absent.cpp instead.
//
// These throw `DeviceError` if the GPU cannot be used.
#pragma once

#include <string>
#include <vector>

#include "base/remote.hpp"
#include "train/backend.hpp"

namespace rsg::cuda {

extern const bool built;

constexpr int most_runs = 64;  // that share a launch

// Of each GPU, by its number.
std::vector<std::string> device_names();

Device open(int gpu);

// The memory that an array is in, once the work that is queued on `stream` has finished. Streams
// are numbered as in `__cuda_array_interface__`, with 0 for all of them.
const Remote& memory_of(const void* array, std::uintptr_t stream);

}  // namespace rsg::cuda
