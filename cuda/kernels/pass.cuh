// The way through one layer: values or tangents up, or errors down. Tangents lie where errors do.
#pragma once

#include "cuda/kernels/tile.cuh"
#include "model/activations.hpp"

namespace rsg::cuda {

// The two sides of the product, and what becomes of its sums.
template <class T>
class LayerPass {
 public:
  struct Read {
    T* to;
    T given;  // a bias for a value, and what the slope reads for a derivative
    bool dropped;
  };

  // Through the layer above the task's level `l`.
  RSG_DEVICE LayerPass(const Run<T>& run, int l, Flow flow)
      : run_(run),
        end_(run.task.levels[flow == Flow::errors ? l : l + 1]),
        derivative_(flow != Flow::values) {
    const bool down = flow == Flow::errors;
    const Task& task = run.task;
    const Level& below = task.levels[l];
    const Level& above = task.levels[l + 1];
    T* const parameters = as<T>(run.parameters);
    from = down ? run.block(above, above.errors)
                : run.block(below, derivative_ ? below.errors : below.values);
    const Kept inputs = run.kept(below);
    const Kept outputs = run.kept(above);
    weights = {parameters + below.weights, below.weight_stride, below.transposed ? outputs : inputs,
               below.transposed ? inputs : outputs};
    transposed = down != below.transposed;
    units = down ? inputs : outputs;
    biases_ = parameters + below.biases;
    hidden_ = down ? task.first + l > 0 : task.first + l + 1 < task.depth;
    // The logits' tangents go beside them.
    to_ = !derivative_ ? end_.values : (down || hidden_ ? end_.errors : task.targets);
  }

  [[nodiscard]] RSG_DEVICE Read read(int row, int unit) const {
    const Index place = Index{row} * end_.stride + unit;
    return {run_.template at<T>(to_) + place,
            derivative_ ? run_.template at<T>(end_.sums)[place] : biases_[units[unit]],
            run_.dropped(end_, row, unit)};
  }

  RSG_DEVICE void write(const Read& read, T sum) const {
    using V = Number<T>;
    const V scale(end_.scale);
    const V given(read.given);
    V result = derivative_ ? V(sum) * scale : V(sum) + given;
    if (hidden_) {
      with_member(Activations{}, run_.task.activation, [&]<class Activation>(Activation) {
        constexpr bool reads_sum = Activation::slope_reads_sum;
        if (reads_sum && !derivative_)
          read.to[(end_.sums - end_.values) / bytes_of<T>] = result.raw;
        result =
            derivative_
                ? result * Activation::slope(reads_sum || scale.raw == 1 ? given : given / scale)
                : fma(scale, Activation::value(result), nan_unless_finite(result));
      });
    }
    *read.to = read.dropped ? 0 : result.raw;
  }

  View<T> from, weights;
  bool transposed;  // the sum runs along the rows of `weights`
  Kept units;       // that it arrives at

 private:
  const Run<T>& run_;
  const Level& end_;
  const T* biases_;
  Index to_;
  bool derivative_, hidden_;
};

// The grid is sized for the usual count of kept units, and its blocks take turns if there are more.
template <class T, int Edge, Depth Weights>
__global__ void __launch_bounds__(block_threads, 1) pass(const __grid_constant__ Task task) {
  const Run<T> run(task);
  if (run.over) return;
  const LayerPass<T> layer(run, 0, task.flow);
  const int units = layer.units.count;
  for (Index number = blockIdx.x; number < Tile<T, Edge>::count(run.rows, units);
       number += gridDim.x) {
    Tile<T, Edge> tile(number, units);
    tile.add(Gathered<T, Edge, Depth::along>(layer.from),
             Gathered<T, Edge, Weights>(layer.weights));
    tile.finish(run.rows, units, layer);
  }
}

}  // namespace rsg::cuda
