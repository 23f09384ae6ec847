// Distributions of R, the iteration at which RSG stops.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "train/schedule.hpp"

namespace rsg {

class Stopping {
 public:
  static Stopping uniform();
  static Stopping tail(Index last);
  static Stopping step_weighted();
  static Stopping gamma(double shape);
  static Stopping custom(std::vector<double> weights);

  // R, from 1 to `iterations`, for a run with these rates (one for each layer) and this seed.
  [[nodiscard]] Index draw(Index iterations, std::span<const double> rates,
                           const Schedule& schedule, std::uint64_t seed) const;

  // That may be chosen for a run. Corollary 3 needs a rate below 16/13.
  [[nodiscard]] double highest_rate() const {
    return kind_ == Kind::step_weighted ? 1.2 : HUGE_VAL;
  }

 private:
  enum class Kind : std::uint8_t { uniform, tail, step_weighted, gamma, custom };

  explicit Stopping(Kind kind) : kind_(kind) {}

  Kind kind_;
  Index last_ = 0;
  double shape_ = 0;
  std::vector<double> weights_;  // scaled so that the largest is 1
};

}  // namespace rsg
