// The masks of many steps at once. They depend on nothing but each step's number.
#pragma once

#include "base/random.hpp"
#include "cuda/kernels/run.cuh"

namespace rsg::cuda {

using WarpCounts = int[block_warps];

// Lists the units for which `four(block)` has a bit, as `kept_four` does, after their count.
template <class Four>
RSG_DEVICE void list_kept(int width, int* kept, const Four& four) {
  auto& counts = shared_memory<WarpCounts>();
  int total = 0;
  for (int first = 0; first < width; first += 4 * block_threads) {
    const int unit = first + 4 * thread();
    const int left = width - unit;
    const unsigned bits = left > 0 ? four(unit / 4) & (left < 4 ? (1U << left) - 1 : 15U) : 0;
    int through = __popc(bits);
    for (int distance = 1; distance < warp_threads; distance *= 2) {
      const int before = __shfl_up_sync(whole_warp, through, distance);
      if (lane() >= distance) through += before;
    }
    if (lane() == warp_threads - 1) counts[warp()] = through;
    __syncthreads();
    int place = total + through - __popc(bits);
    for (int each = 0; each < block_warps; ++each) {
      place += each < warp() ? counts[each] : 0;
      total += counts[each];
    }
    for (int bit = 0; bit < 4; ++bit) {
      if (((bits >> bit) & 1) != 0) kept[list_start + place++] = unit + bit;
    }
    __syncthreads();
  }
  if (thread() == 0) kept[0] = total;
}

// Given masks are in the levels' bytes already, and only shared ones need a list.
template <class T>
__global__ void __launch_bounds__(block_threads) draw_masks(const __grid_constant__ Task task) {
  const Run<T> run(task);
  if (run.over) return;
  const Share share = share_of_levels(task);
  const Level& level = task.levels[share.level];
  const Job& job = run.job;
  const Stream stream{job.seed, Purpose::masks, job.iteration + run.step, task.first + share.level};
  const bool given = job.given_masks;
  const std::uint32_t threshold = given ? 0 : keep_threshold(level.keep);
  auto* const words = run.template at<std::uint32_t>(level.mask);  // four units' bytes in each
  if (level.masking == Masking::shared) {
    list_kept(level.width, run.template at<int>(level.kept), [&](int block) {
      return given ? (words[block] * 0x01020408) >> 24 : kept_four(stream, block, 0, threshold);
    });
  } else if (!given) {
    const int blocks = level.stride / 4;
    share.each(Index{run.rows} * blocks, [&](Index i) {
      const std::uint32_t bits =
          kept_four(stream, static_cast<std::uint32_t>(i % blocks),
                    static_cast<std::uint32_t>(job.position + i / blocks), threshold);
      words[i] = (bits * 0x00204081) & 0x01010101;
    });
  }
}

}  // namespace rsg::cuda
