// The factor on the learning rate at step k = 1, 2, ... It never rises.
#pragma once

#include <cmath>

#include "model/errors.hpp"

namespace rsg {

class Schedule {
 public:
  Schedule() = default;  // constant

  static Schedule power(double exponent) {
    if (!(exponent >= 0 && std::isfinite(exponent))) {
      refuse("exponent must be finite and not negative, not ", exponent,
             ": the rate at step k is divided by k to this power");
    }
    Schedule schedule;
    schedule.exponent_ = exponent;
    return schedule;
  }

  [[nodiscard]] RSG_INLINE double factor(Index step) const {
    return exponent_ == 0 ? 1 : ::pow(static_cast<double>(step), -exponent_);
  }

 private:
  double exponent_ = 0;
};

}  // namespace rsg
