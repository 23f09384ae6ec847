// The three things that kernels need and that only nvcc can spell. tests/emulator has the others.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#ifdef __CUDACC__
namespace rsg::cuda {

// The block's dynamic shared memory.
template <class Layout>
__device__ __forceinline__ Layout& shared_memory() {
  extern __shared__ __align__(32) unsigned char block_memory[];
  return *reinterpret_cast<Layout*>(block_memory);
}

template <class T>
__device__ __forceinline__ T* global_memory(std::uintptr_t address) {
  T* const pointer = reinterpret_cast<T*>(address);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// What the runtime knows a kernel by.
template <class Argument>
void* handle_of(void (*kernel)(Argument)) {
  return reinterpret_cast<void*>(kernel);
}

}  // namespace rsg::cuda
#else
namespace rsg::cuda {
using emulator::global_memory;
using emulator::handle_of;
using emulator::shared_memory;
}  // namespace rsg::cuda
#endif
