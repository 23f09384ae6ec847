#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

namespace emulator {

// Thrown inside the emulator, never on a fiber, and handed to the caller as an error code.
struct Failure {
  cudaError_t code = cudaSuccess;
  const char* why = nullptr;
};

inline void require(bool holds, cudaError_t code, const char* why) {
  if (!holds) throw Failure{code, why};
}

// Keeps a failure for this thread's cudaGetLastError and cudaGetErrorString.
cudaError_t report(Failure failure);

// For mistakes that have no error code to travel in.
[[noreturn]] inline void die(const char* why) {
  std::fprintf(stderr, "CUDA emulator: %s\n", why);
  std::abort();
}

}  // namespace emulator
