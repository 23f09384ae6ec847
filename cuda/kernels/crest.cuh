// The top of a network in one launch: up through its last small layers, the loss, and down again.
//
// None of that mixes rows, so a block takes a few all the way, and a layer costs two barriers where
// it would cost a launch. Each block reads all the kept weights, which only small layers can afford.
#pragma once

#include "cuda/kernels/pass.cuh"
#include "cuda/kernels/score.cuh"

namespace rsg::cuda {

template <class T>
using CrestSums = T[crest_rows][block_threads];

// One thread's slice of the sums of one unit, for each of the block's rows.
template <class T>
RSG_DEVICE void add_slice(const Passage<T>& passage, int first_row, int unit, int slice, int slices,
                          T (&sums)[crest_rows]) {
  constexpr int together = 8;  // loads in flight
  const View<T>& weights = passage.weights;
  const View<T>& from = passage.from;
  const Kept depth = passage.turned ? weights.columns : weights.rows;
  const int depth_stride = passage.turned ? 1 : weights.stride;
  const T* line = weights.data + Index{passage.units[unit]} * (passage.turned ? weights.stride : 1);
  const T* rows[crest_rows];
#pragma unroll
  for (int r = 0; r < crest_rows; ++r)
    rows[r] = from.data + Index{first_row + r < from.rows.count ? first_row + r : first_row} * from.stride;
  for (int first = slice; first < depth.count; first += together * slices) {
    int places[together];
    T factors[together];
#pragma unroll
    for (int i = 0; i < together; ++i)
      places[i] = first + i * slices < depth.count ? depth[first + i * slices] : -1;
#pragma unroll
    for (int i = 0; i < together; ++i)
      factors[i] = places[i] < 0 ? 0 : line[Index{places[i]} * depth_stride];
#pragma unroll
    for (int i = 0; i < together; ++i) {
#pragma unroll
      for (int r = 0; r < crest_rows; ++r)
        sums[r] = std::fma(places[i] < 0 ? 0 : rows[r][first + i * slices], factors[i], sums[r]);
    }
  }
}

// The block takes a power of two of units at a time, and what threads remain slice the depth.
template <class T>
RSG_DEVICE void pass_rows(const Passage<T>& passage, int first_row) {
  auto& parts = shared_memory<CrestSums<T>>();
  const int units = passage.units.count;
  int bits = 3;
  while ((1 << bits) < units && (1 << bits) < block_threads) ++bits;
  const int span = 1 << bits;
  const int slices = block_threads >> bits;
  // Neighbouring threads read neighbouring weights.
  const int own = passage.turned ? thread() * span / block_threads : thread() & (span - 1);
  const int slice = passage.turned ? thread() & (slices - 1) : thread() >> bits;
  for (int first = 0; first < units; first += span) {
    T sums[crest_rows] = {};
    if (first + own < units) add_slice(passage, first_row, first + own, slice, slices, sums);
#pragma unroll
    for (int r = 0; r < crest_rows; ++r) parts[r][slice * span + own] = sums[r];
    __syncthreads();
    const int unit = thread() & (span - 1);
    for (int r = thread() >> bits; r < crest_rows; r += slices) {
      if (first_row + r >= passage.from.rows.count || first + unit >= units) break;
      const auto read = passage.read(first_row + r, first + unit);
      T sum = 0;
#pragma unroll 4
      for (int s = 0; s < slices; ++s) sum += parts[r][s * span + unit];
      passage.write(read, sum);
    }
    __syncthreads();
  }
}

template <class T>
__global__ void __launch_bounds__(block_threads) crest(const __grid_constant__ Task task) {
  const Run<T> run(task);
  if (run.over) return;
  const int first_row = static_cast<int>(blockIdx.x) * crest_rows;
  const int top = task.count - 1;
  for (int l = 0; l < top; ++l) pass_rows(Passage<T>(run, l, false), first_row);
  if (warp() < crest_rows && first_row + warp() < run.rows)
    score(run, task.levels[top], first_row + warp());
  __syncthreads();
  for (int l = top - 1; l >= top - task.descents; --l)
    pass_rows(Passage<T>(run, l, true), first_row);
}

}  // namespace rsg::cuda
