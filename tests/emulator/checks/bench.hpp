// What the emulator's own tests share.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "emulator/controls.hpp"
#include "harness.hpp"

namespace rsg::testing {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// The argument of every kernel here. A kernel and its correct twin differ only by `bug`.
struct Job {
  std::uintptr_t address;
  bool bug;
  [[nodiscard]] float* data() const { return emulator::global_memory<float>(address); }
};

// A stream and an array of floats on the current device.
struct Bench {
  static constexpr unsigned size = 64;
  static constexpr std::size_t bytes = size * sizeof(float);

  explicit Bench(bool bug = false) {
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&memory, bytes));
    job = {reinterpret_cast<std::uintptr_t>(memory), bug};
  }
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  ~Bench() {
    cudaFree(memory);
    cudaStreamDestroy(stream);
  }

  void zero() const { check(cudaMemsetAsync(memory, 0, bytes, stream)); }

  void launch(void (*kernel)(Job), dim3 grid = 1, dim3 block = size, std::size_t shared = bytes) {
    void* arguments[] = {&job};
    check(cudaLaunchKernel(emulator::handle_of(kernel), grid, block, arguments, shared, stream));
  }

  [[nodiscard]] std::vector<float> read() const {
    std::vector<float> values(size);
    check(cudaMemcpyAsync(values.data(), memory, bytes, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    return values;
  }

  [[nodiscard]] bool holds(float value) const { return read() == std::vector<float>(size, value); }

  cudaStream_t stream = nullptr;
  void* memory = nullptr;
  Job job{};
};

using Tile = float[Bench::size];

inline __global__ void add_one(Job job) { job.data()[threadIdx.x] += 1; }

// Whether the kernel, on an array of zeros, leaves an array of ones.
inline bool gives_ones(void (*kernel)(Job), bool bug, dim3 grid = 1, dim3 block = Bench::size,
                       std::size_t shared = Bench::bytes) {
  Bench bench(bug);
  bench.zero();
  bench.launch(kernel, grid, block, shared);
  return bench.holds(1);
}

}  // namespace rsg::testing
