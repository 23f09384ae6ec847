// Where a thread is in its launch, and what a warp can do together.
#pragma once

#include "cuda/kernels/number.cuh"
#include "cuda/task.hpp"

namespace rsg::cuda {

constexpr unsigned whole_warp = 0xFFFFFFFF;

// The remainder tells the compiler the range, so that divisions become shifts.
RSG_DEVICE int thread() { return static_cast<int>(threadIdx.x % block_threads); }
RSG_DEVICE int lane() { return thread() % warp_threads; }
RSG_DEVICE int warp() { return thread() / warp_threads; }

template <class T>
RSG_DEVICE T* as(Pointer pointer) {
  return global_memory<T>(pointer.address);
}

RSG_DEVICE int at_most(int value, int limit) { return value < limit ? value : limit; }

// `start + count * stride`, in the form that is one instruction.
template <class T>
RSG_DEVICE const T* stepped(const T* start, int count, int stride) {
  const unsigned bytes = static_cast<unsigned>(stride) * unsigned{sizeof(T)};
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(settled(start)) +
                                    std::uint64_t{static_cast<unsigned>(count)} * bytes);
}

// One load or store. Rows of the workspace start on one, and are padded to a whole number of pairs.
template <class T>
struct alignas(16) Four {
  T at[4];
};

template <class T>
RSG_DEVICE const Four<T>& four_at(const T* first) {
  return *reinterpret_cast<const Four<T>*>(first);
}

// Every lane gets the same bits.
template <class T, class Combine>
RSG_DEVICE T across_warp(T value, const Combine& combine) {
#pragma unroll
  for (int distance = warp_threads / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(whole_warp, value, distance));
  return value;
}

template <class T>
RSG_DEVICE T warp_sum(T value) {
  return across_warp(value, [](T a, T b) { return a + b; });
}

// A block's place among those that share some work.
struct Share {
  int level;  // in the task
  int block, blocks;

  // Calls `f` for this thread's part of the numbers below `count`.
  template <class F>
  RSG_DEVICE void each(Index count, const F& f) const {
    for (Index i = Index{block} * block_threads + thread(); i < count;
         i += Index{blocks} * block_threads)
      f(i);
  }
};

RSG_DEVICE Share whole_grid() {
  return {0, static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x)};
}

// In a launch where each level has its own `blocks`.
RSG_DEVICE Share share_of_levels(const Task& task) {
  Share share = whole_grid();
  while (share.block >= task.levels[share.level].blocks)
    share.block -= task.levels[share.level++].blocks;
  share.blocks = task.levels[share.level].blocks;
  return share;
}

}  // namespace rsg::cuda
