#include "cuda/gpu.hpp"

namespace rsg::cuda {
namespace {

[[noreturn]] void absent() {
  throw DeviceError(
      "this build has no CUDA back end: build it again with nvcc, of CUDA 12 or later, on the "
      "PATH");
}

}  // namespace

const bool built = false;

std::vector<std::string> device_names() { absent(); }
Device open(int /*gpu*/) { absent(); }
const Remote& memory_of(const void* /*array*/, std::uintptr_t /*stream*/) { absent(); }

}  // namespace rsg::cuda
