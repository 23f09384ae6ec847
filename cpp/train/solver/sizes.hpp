// Which rows and which matrix an iteration takes. Operations are counted, and never timed.
#pragma once

#include <algorithm>

#include "train/solver/residuals.hpp"

namespace rsg {

class SolverSizes {
 public:
  SolverSizes(const Architecture& architecture, bool slopes)
      : weights_(static_cast<double>(flat_size(architecture))),
        kinds_(architecture.outputs() * (slopes ? 1 + architecture.inputs() : 1)),
        terms_(slopes ? 2 : 1),
        sweeps_(slopes ? 1 + 2 * static_cast<double>(architecture.outputs()) : 1) {
    for (const Layer& layer : architecture.layers)
      units_ += static_cast<double>(layer.inputs + 1 + layer.outputs);
  }

  // Whether the whole matrix of this many rows is worth its time and memory.
  [[nodiscard]] bool affords(Index rows) const {
    return work(rows * kinds_) <= std::max(slow_iteration, most_gradients * gradient_work(rows));
  }

  [[nodiscard]] bool is_quick(Index rows) const { return work(rows * kinds_) <= quick_on_all; }

  // The iterations that a second start may take to find a signal.
  [[nodiscard]] Index second_start(Index rows) const {
    return static_cast<Index>(std::clamp(slow_iteration / work(rows * kinds_), 20.0, 200.0));
  }

  // Unless all the rows are quick, the first iterations gain more from a new sample each.
  [[nodiscard]] Index first_rows(Index rows) const {
    if (is_quick(rows)) return rows;
    return at_least(std::max(most_residuals(quick_on_sample) / kinds_, fewest_rows), rows);
  }

  [[nodiscard]] Index more_rows(Index sample, Index rows) const {
    return at_least(2 * sample, rows);
  }

  [[nodiscard]] ResidualSample whole(const Batch& batch) const {
    return sample(batch, batch.rows.count * kinds_, batch.rows.count, 0);
  }

  // How many residuals make a preconditioner that costs a few gradients on these rows.
  [[nodiscard]] Index preconditioning(Index rows) const {
    const double budget = std::max(quick_on_all / 2, 3 * gradient_work(rows));
    return std::min(most_residuals(budget), rows * kinds_);
  }

  // About `count` residuals. If there are more kinds than that, they take turns.
  [[nodiscard]] ResidualSample part(const Batch& batch, Index count, Index turn) const {
    if (count < kinds_) return sample(batch, count, 1, turn % kinds_ * count % kinds_);
    return sample(batch, count - count % kinds_, count / kinds_, 0);
  }

 private:
  // In floating-point operations.
  static constexpr double quick_on_sample = 7e8;
  static constexpr double quick_on_all = 4e9;
  static constexpr double slow_iteration = 2e10;
  static constexpr double most_gradients = 300;

  static constexpr double largest_side = 4096;     // 70 MB, and as much for its factor
  static constexpr double most_numbers = 1 << 24;  // that stand for J in the dual form
  static constexpr Index fewest_rows = 32;

  // A sample must leave out a good share of the rows, and have a whole matrix.
  [[nodiscard]] Index at_least(Index sample, Index rows) const {
    return 3 * sample >= 2 * rows || !affords(sample) ? rows : sample;
  }

  [[nodiscard]] ResidualSample sample(const Batch& batch, Index count, Index per_kind,
                                      Index first_kind) const {
    const auto n = static_cast<double>(count);
    return {batch, count, per_kind, first_kind, dual_work(n) <= primal_work(n)};
  }

  // These three are infinite if the matrix is too large.
  [[nodiscard]] double primal_work(double n) const {
    return weights_ > largest_side ? HUGE_VAL : (n + weights_ / 2) * weights_ * weights_;
  }
  [[nodiscard]] double dual_work(double n) const {
    if (n > largest_side || n * terms_ * units_ > most_numbers) return HUGE_VAL;
    constexpr double solves = 8;
    return (terms_ * terms_ * units_ + n / 2) * n * n + solves * 4 * terms_ * n * weights_;
  }
  [[nodiscard]] double work(Index residuals) const {
    const auto n = static_cast<double>(residuals);
    return std::min(primal_work(n), dual_work(n));
  }

  [[nodiscard]] double gradient_work(Index rows) const {
    return 6 * sweeps_ * static_cast<double>(rows) * weights_;
  }

  [[nodiscard]] Index most_residuals(double budget) const {
    Index count = 1;
    while (work(count + 1 + count / 16) <= budget) count += 1 + count / 16;
    return count;
  }

  double weights_;
  Index kinds_;
  double terms_;   // outer products that make a layer's part of a row of J
  double sweeps_;  // in a gradient
  double units_ = 0;
};

}  // namespace rsg
