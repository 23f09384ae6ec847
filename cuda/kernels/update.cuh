// The masked update and the box. A tile forms its part of the gradient and applies it at once.
#pragma once

#include "cuda/kernels/tile.cuh"

namespace rsg::cuda {

// Moves the kept weights of the layer above the task's level `l`. Its biases are one more row.
template <class T>
class Descent {
 public:
  using V = Number<T>;
  struct Read {
    Index place;
    bool bias;
    V weight;
    V state[most_moments];
  };

  // If `sums`, it adds the gradient to the job's, which is a plain step at a rate of -1.
  RSG_DEVICE Descent(const Run<T>& run, int l, bool sums)
      : inputs(run.task.levels[l].transposed ? Kept{nullptr, 0} : run.kept(run.task.levels[l])),
        outputs(run.kept(run.task.levels[l + 1])),
        rows(inputs.count + (run.task.bias ? 1 : 0)),
        run_(run),
        level_(run.task.levels[l]),
        target_(as<T>(sums ? run.job.gradient : run.parameters)),
        sums_(sums),
        fresh_(sums && run.job.position == 0) {
    const LayerSettings settings = sums ? LayerSettings{} : run.settings(l);
    step_ = step_of({settings.rate, settings.decay});
    if (!sums) step_.limit = V(settings.limit);
    bias_rate_ = step_of({settings.bias_rate, 0}).rate;
    moves = run.step < run.job.halted && (sums || settings.rate > 0);
  }

  [[nodiscard]] RSG_DEVICE Read read(int input, int output) const {
    const bool bias = input == inputs.count;
    return read_at(
        outputs[output] +
            (bias ? level_.biases : level_.weights + Index{inputs[input]} * level_.weight_stride),
        bias);
  }

  RSG_DEVICE void write(Read read, T gradient) const {
    Step<V> step = step_;
    if (read.bias) {
      step.rate = bias_rate_;
      step.decay = V(0);
      step.limit = V(HUGE_VAL);
    }
    write(read, gradient, step);
  }

  // One element of a tensor that has no mask and no constraint.
  RSG_DEVICE void move_freely(Index place, const TensorSettings& settings, T gradient) const {
    write(read_at(place, false), gradient, step_of(settings));
  }

  Kept inputs, outputs;
  int rows;
  bool moves;

 private:
  [[nodiscard]] RSG_DEVICE Step<V> step_of(const TensorSettings& settings) const {
    Step<double> step = *run_.template at<Step<double>>(run_.task.numbers);
    step.rate = sums_ ? -1 : step.rate * settings.rate;
    step.decay *= settings.decay;
    return step.as<V>();
  }

  [[nodiscard]] RSG_DEVICE Read read_at(Index place, bool bias) const {
    Read read{};
    read.place = place;
    read.bias = bias;
    read.weight = V(fresh_ ? 0 : target_[place]);
    with_optimizer([&]<class Optimizer>(Optimizer) {
      for (int m = 0; m < Optimizer::moments; ++m) read.state[m] = V(moment(m, place));
    });
    return read;
  }

  RSG_DEVICE void write(Read read, T gradient, const Step<V>& step) const {
    with_optimizer([&]<class Optimizer>(Optimizer) {
      read.weight = moved<Optimizer>(read.weight, V(gradient), read.state, step);
      for (int m = 0; m < Optimizer::moments; ++m) moment(m, read.place) = read.state[m].raw;
    });
    target_[read.place] = project(read.weight, step.limit).raw;
    if (!is_finite(read.weight.raw)) atomicMin(&run_.job.overflowed, run_.step);
  }

  template <class F>
  RSG_DEVICE void with_optimizer(const F& f) const {
    with_member(Optimizers{}, run_.task.optimizer, f);
  }

  [[nodiscard]] RSG_DEVICE T& moment(int m, Index place) const {
    return target_[(m + 1) * run_.task.parameters + place];
  }

  const Run<T>& run_;
  const Level& level_;
  T* target_;
  bool sums_, fresh_;
  Step<V> step_;
  V bias_rate_;
};

template <class T, int Edge>
__global__ void __launch_bounds__(block_threads, 1) update(const __grid_constant__ Task task) {
  const Run<T> run(task);
  if (run.over) return;
  const Share share = share_of_levels(task);
  const Descent<T> descent(run, share.level, static_cast<bool>(run.job.gradient));
  if (!descent.moves) return;
  const Level& below = task.levels[share.level];
  const Level& above = task.levels[share.level + 1];
  const int outputs = descent.outputs.count;
  // A layer above that reads the same weights adds a second product.
  const int products = above.transposed ? 2 : 1;
  for (Index number = share.block; number < Tile<T, Edge>::count(descent.rows, outputs);
       number += share.blocks) {
    Tile<T, Edge> tile(number, outputs);
    for (int product = 0; product < products; ++product) {
      View<T> left =
          run.block(below, product == 0 ? below.values : task.levels[share.level + 2].errors);
      left.columns.count = descent.inputs.count;
      const View<T> right = run.block(above, product == 0 ? above.errors : above.values);
      tile.add(OverExamples<T, Edge>(left, product == 0 ? 1 : 0), OverExamples<T, Edge>(right));
    }
    tile.finish(descent.rows, outputs, descent);
  }
}

// The update alone, along the job's gradient.
template <class T>
__global__ void __launch_bounds__(block_threads) descend(const __grid_constant__ Task task) {
  const Run<T> run(task);
  const Share share = share_of_levels(task);
  const Descent<T> descent(run, share.level, false);
  if (!descent.moves) return;
  const int outputs = descent.outputs.count;
  share.each(Index{descent.rows} * outputs, [&](Index i) {
    const auto read = descent.read(static_cast<int>(i / outputs), static_cast<int>(i % outputs));
    descent.write(read, as<const T>(run.job.gradient)[read.place]);
  });
}

}  // namespace rsg::cuda
