// The solver's two kinds of step. docs/solve.md describes them.
#pragma once

#include <optional>

#include "train/solver/residuals.hpp"

namespace rsg {

// The mean loss on some rows, plus half the decay times the squared norm of the weights.
struct DecayedLoss {
  Residuals& residuals;
  Batch batch;
  const Doubles& decays;  // 1 for a weight and 0 for a bias
  double decay;
  double least_loss;      // that any network can have on these rows. It is taken off.
  double largest_weight;  // that the network's type holds
  Pacer& pacer;

  [[nodiscard]] double norm2(const Doubles& weights) const;
  [[nodiscard]] double value(const Doubles& weights, double loss) const;
  [[nodiscard]] Doubles gradient(const Doubles& weights, Doubles of_loss) const;

  // The part of the loss that a better fit, or less noise, could take away.
  [[nodiscard]] double misfit(const Doubles& weights, double loss) const;
};

struct Iterate {
  Doubles weights;
  LossAndGradient at;  // without the decay
};

struct DampedStep {
  std::optional<Doubles> weights;  // none if nothing lower was found
  double promised;                 // the fall of the quadratic model
  double gained;
};

// A Levenberg-Marquardt step, with corrections for the curvature of the residuals. `curvature` is
// factored with a shift of the decay plus `damping`.
DampedStep corrected_step(const DecayedLoss& objective, const Iterate& from, Curvature& curvature,
                          double damping, int most_corrections);

// A move of the weights, and the change that it made to the loss's gradient.
struct Secant {
  Doubles move, change;
};

// Some steps of L-BFGS, whose first guess at the Hessian is the factored `curvature`.
Iterate quasi_newton_steps(const DecayedLoss& objective, Iterate from, Curvature& curvature,
                           std::vector<Secant>& memory);

}  // namespace rsg
