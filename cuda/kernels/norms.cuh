// Sums over each unit's incoming weights. A block takes 32 units, and a warp every eighth input.
#pragma once

#include "cuda/kernels/run.cuh"
#include "model/max_norm.hpp"
#include "train/projected_gradient.hpp"

namespace rsg::cuda {

// One thread's unit.
template <class T>
struct Column {
  RSG_DEVICE Column(const Run<T>& run, const Share& share)
      : level(run.task.levels[share.level]),
        settings(run.settings(share.level)),
        unit(share.block * warp_threads + lane()),
        exists(unit < run.task.levels[share.level + 1].width),
        inputs(level.transposed ? 0 : level.width) {}

  [[nodiscard]] RSG_DEVICE Index place(int input) const {
    return level.weights + Index{input} * level.weight_stride + unit;
  }

  template <class F>
  RSG_DEVICE void for_own_inputs(const F& f) const {
#pragma unroll 4
    for (int input = warp(); exists && input < inputs; input += block_warps) f(place(input));
  }

  const Level& level;
  const LayerSettings& settings;
  int unit;
  bool exists;
  int inputs;
};

template <class T>
struct NormScratch {
  static constexpr int inputs = 16 * block_warps;
  double squares[inputs][warp_threads];
  T factors[warp_threads];
};

// All warps fetch, but one adds, in the order that model/max_norm.hpp lays down.
template <class T>
__global__ void __launch_bounds__(block_threads) limit_norms(const __grid_constant__ Task task) {
  const Run<T> run(task);
  if (run.over || run.step >= run.job.halted) return;
  const Column<T> column(run, share_of_levels(task));
  if (column.settings.rate == 0) return;
  auto& scratch = shared_memory<NormScratch<T>>();
  T* const weights = as<T>(run.parameters);
  constexpr int at_once = NormScratch<T>::inputs;
  double squares = 0;
  for (int first = 0; first < column.inputs; first += at_once) {
#pragma unroll
    for (int i = 0; i < at_once; i += block_warps) {
      const int input = first + i + warp();
      const double weight =
          column.exists && input < column.inputs ? weights[column.place(input)] : 0;
      scratch.squares[i + warp()][lane()] = weight * weight;
    }
    __syncthreads();
    if (warp() == 0) {
#pragma unroll 16
      for (const auto& row : scratch.squares) squares += row[lane()];
    }
    __syncthreads();
  }
  if (warp() == 0)
    scratch.factors[lane()] = norm_factor<T>(squares, column.inputs, column.settings.max_norm);
  __syncthreads();
  const T factor = scratch.factors[lane()];
  if (factor == 0) atomicMin(&run.job.overflowed, run.step);
  if (factor < 1) column.for_own_inputs([&](Index place) { weights[place] *= factor; });
}

using WarpSums = double[block_warps][warp_threads];

// Every warp gets, for each lane, the sum over the warps.
RSG_DEVICE double across_warps(double value) {
  auto& sums = shared_memory<WarpSums>();
  sums[warp()][lane()] = value;
  __syncthreads();
  double total = 0;
  for (const auto& row : sums) total += row[lane()];
  __syncthreads();
  return total;
}

// Each block's part of the squared projected gradient, from the job's gradient.
template <class T>
__global__ void __launch_bounds__(block_threads)
    projected_norms(const __grid_constant__ Task task) {
  const Run<T> run(task);
  if (run.over) return;
  const Column<T> column(run, share_of_levels(task));
  const LayerSettings settings = column.settings;
  const T* const weights = as<const T>(run.parameters);
  const T* const gradient = as<const T>(run.job.gradient);
  const auto decayed = [&](Index place) {
    return gradient[place] + static_cast<T>(settings.mean_decay) * weights[place];
  };
  const auto square = [](double value) { return value * value; };
  double squares = 0;
  if (settings.rate > 0) {
    if (is_finite(settings.max_norm)) {
      column.for_own_inputs(
          [&](Index place) { squares += square(weights[place] - settings.rate * decayed(place)); });
      const double factor = shrinkage(across_warps(squares), settings.max_norm);
      squares = 0;
      column.for_own_inputs([&](Index place) {
        squares += square(slope_in_ball(weights[place], decayed(place), factor, settings.rate));
      });
    } else {
      const auto limit = static_cast<T>(settings.limit);
      const auto inverse = static_cast<T>(1 / settings.rate);
      column.for_own_inputs([&](Index place) {
        squares += square(slope_in_box(weights[place], decayed(place), limit, inverse));
      });
    }
    if (task.bias && column.exists && warp() == 0)
      squares += square(gradient[column.level.biases + column.unit]);
  }
  const double total = warp_sum(across_warps(squares));
  if (thread() == 0) run.template at<double>(task.norms)[blockIdx.x] = total;
}

}  // namespace rsg::cuda
