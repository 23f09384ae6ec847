// The factor on the learning rate at step k = 1, 2, ... It is at most 1. It rises during a
// warm-up, and never after it.
#pragma once

#include <cmath>
#include <numbers>
#include <optional>

#include "base/errors.hpp"

namespace rsg {

constexpr Index most_iterations = (Index{1} << 44) - 1;  // what the random streams can count

class Schedule {
 public:
  Schedule() = default;  // constant

  static Schedule power(double exponent) {
    if (!(exponent >= 0 && std::isfinite(exponent))) {
      refuse("exponent must be finite and not negative, not ", exponent,
             ": the rate at step k is divided by k to this power");
    }
    Schedule schedule;
    schedule.power_ = true;
    schedule.exponent_ = exponent;
    return schedule;
  }

  // Up to 1 in a line over `warmup` steps, and then from 1 down to 0 after the last step.
  static Schedule cosine(Index iterations, Index warmup = 0) {
    check_range("iterations", iterations, 1, most_iterations);
    check_range("warmup", warmup, 0, iterations - 1);
    Schedule schedule;
    schedule.length_ = iterations;
    schedule.warmup_ = warmup;
    return schedule;
  }

  // Each is there if the schedule is of that kind.
  [[nodiscard]] std::optional<double> exponent() const {
    return power_ ? std::optional(exponent_) : std::nullopt;
  }
  [[nodiscard]] std::optional<Index> length() const {
    return length_ > 0 ? std::optional(length_) : std::nullopt;
  }

  [[nodiscard]] Index warmup() const { return warmup_; }

  // Refuses `more` steps after `made` if some would have a factor of 0, and so change nothing.
  void check_reaches(Index made, Index more) const {
    if (length_ == 0 || more == 0 || more <= length_ - made) return;
    refuse("the cosine schedule ends after update ", length_, ", and nothing would move ",
           made >= length_ ? "any more" : "from there", ": set ", Option{"schedule"},
           " to a cosine of ", made + more, " iterations or more, or to none");
  }

  [[nodiscard]] RSG_INLINE double factor(Index step) const {
    if (length_ == 0) return exponent_ == 0 ? 1 : ::pow(static_cast<double>(step), -exponent_);
    if (step <= warmup_) return static_cast<double>(step) / static_cast<double>(warmup_);
    // (1 + cos) / 2 as a square, which loses no digits near the end.
    const double left = static_cast<double>(length_ - smaller(step - 1, length_)) /
                        static_cast<double>(length_ - warmup_);
#ifdef __CUDA_ARCH__
    const double root = ::sinpi(left / 2);  // `sin` would need a stack, for huge angles
#else
    const double root = ::sin(std::numbers::pi / 2 * left);
#endif
    return root * root;
  }

 private:
  bool power_ = false;
  double exponent_ = 0;
  Index length_ = 0;
  Index warmup_ = 0;
};

}  // namespace rsg
