#include "train/solver/steps.hpp"

#include <algorithm>
#include <cmath>

namespace rsg {
namespace {

// Corrections end when they have this share of the promised gain, when this share is left to gain,
// or when this many in a row have brought them no nearer.
constexpr double enough = 0.9;
constexpr double negligible = 0.03;
constexpr int most_idle = 3;

constexpr int quasi_newton_evaluations = 10;  // in an iteration
constexpr std::size_t most_secants = 20;

// Anderson's acceleration of move <- move - M^-1 gradient(move): it mixes the moves so far, so that
// their mixed gradient is least in the norm of M^-1. In a linear problem that is a Krylov method.
class Anderson {
 public:
  // `next` is where the plain iteration would go, and `solved` is M^-1 `gradient`.
  Doubles mix(Doubles next, Doubles gradient, Doubles solved) {
    Entry entry{std::move(next), std::move(gradient), std::move(solved)};
    if (!last_.next.empty()) add_difference(entry);
    Doubles mixed = entry.next;
    for (const Entry& each : basis_)
      add_scaled(mixed, -dot(each.solved, entry.gradient), each.next);
    last_ = std::move(entry);
    return mixed;
  }

 private:
  struct Entry {
    Doubles next, gradient, solved;

    void add(double factor, const Entry& other) {
      add_scaled(next, factor, other.next);
      add_scaled(gradient, factor, other.gradient);
      add_scaled(solved, factor, other.solved);
    }
  };

  // The differences are kept orthonormal, by Gram and Schmidt.
  void add_difference(Entry entry) {
    entry.add(-1, last_);
    const double before = dot(entry.solved, entry.gradient);
    for (const Entry& each : basis_) entry.add(-dot(each.solved, entry.gradient), each);
    const double norm2 = dot(entry.solved, entry.gradient);
    if (!(norm2 > 1e-10 * std::abs(before))) return;
    const double factor = 1 / std::sqrt(norm2);
    basis_.push_back({scaled(factor, std::move(entry.next)),
                      scaled(factor, std::move(entry.gradient)),
                      scaled(factor, std::move(entry.solved))});
  }

  Entry last_;
  std::vector<Entry> basis_;
};

// Nocedal's two loops: the inverse Hessian's estimate times `direction`.
Doubles two_loops(const DecayedLoss& objective, Curvature& curvature,
                  const std::vector<Secant>& memory, Doubles direction) {
  std::vector<Doubles> changes;
  changes.reserve(memory.size());
  for (const Secant& each : memory) changes.push_back(objective.gradient(each.move, each.change));
  Doubles products(memory.size());
  Doubles factors(memory.size());
  for (Index i = std::ssize(memory) - 1; i >= 0; --i) {
    products[i] = dot(memory[i].move, changes[i]);
    factors[i] = dot(memory[i].move, direction) / products[i];
    add_scaled(direction, -factors[i], changes[i]);
  }
  const double scale =
      memory.empty() ? 1 : products.back() / dot(changes.back(), curvature.solve(changes.back()));
  direction = scaled(scale, curvature.solve(direction));
  for (std::size_t i = 0; i < memory.size(); ++i)
    add_scaled(direction, factors[i] - dot(changes[i], direction) / products[i], memory[i].move);
  return direction;
}

}  // namespace

double DecayedLoss::norm2(const Doubles& weights) const {
  double sum = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) sum += decays[i] * weights[i] * weights[i];
  return sum;
}

double DecayedLoss::value(const Doubles& weights, double loss) const {
  const auto held = [&](double weight) { return std::abs(weight) <= largest_weight; };
  if (!std::isfinite(loss) || !std::ranges::all_of(weights, held)) return HUGE_VAL;
  return std::max(loss - least_loss, 0.0) + decay / 2 * norm2(weights);
}

double DecayedLoss::misfit(const Doubles& weights, double loss) const {
  return std::max(loss - least_loss - residuals.outlying_loss(batch, weights, pacer), 0.0);
}

Doubles DecayedLoss::gradient(const Doubles& weights, Doubles of_loss) const {
  for (std::size_t i = 0; i < weights.size(); ++i) of_loss[i] += decay * decays[i] * weights[i];
  return of_loss;
}

// The plain step leaves a curved valley. So the residuals are found again where it ends, and the
// same linear system takes up what they have strayed by. One such correction is Transtrum and
// Sethna's geodesic acceleration; each costs a pass over the rows, and no new matrix.
DampedStep corrected_step(const DecayedLoss& objective, const Iterate& from, Curvature& curvature,
                          double damping, int most_corrections) {
  const double start = objective.value(from.weights, from.at.loss);
  const Doubles gradient = objective.gradient(from.weights, from.at.gradient);
  Doubles move = scaled(-1, curvature.solve(gradient));
  DampedStep best{std::nullopt, (damping * dot(move, move) - dot(gradient, move)) / 2, 0};
  Anderson anderson;
  double least_left = HUGE_VAL;
  for (int corrections = 0, idle = 0;; ++corrections) {
    const Doubles weights = plus(from.weights, 1, move);
    auto [loss, pulled] =
        objective.residuals.pull_back(objective.batch, weights, from.weights, objective.pacer);
    const double gained = start - objective.value(weights, loss);
    if (gained > best.gained) best = {weights, best.promised, gained};
    if (corrections == most_corrections || gained > enough * best.promised ||
        !(-gained < 1e8 * start))
      return best;
    Doubles stray = plus(objective.gradient(weights, std::move(pulled)), damping, move);
    Doubles solved = curvature.solve(stray);
    const double left = dot(stray, solved) / 2;  // about what further corrections can gain
    idle = left < least_left ? 0 : idle + 1;
    least_left = std::min(least_left, left);
    if (left < negligible * best.promised || idle == most_idle) return best;
    add_scaled(move, -1, solved);
    move = anderson.mix(std::move(move), std::move(stray), std::move(solved));
  }
}

Iterate quasi_newton_steps(const DecayedLoss& objective, Iterate from, Curvature& curvature,
                           std::vector<Secant>& memory) {
  constexpr int most_shortenings = 30;
  for (int evaluations = 0; evaluations < quasi_newton_evaluations;) {
    const double start = objective.value(from.weights, from.at.loss);
    const Doubles gradient = objective.gradient(from.weights, from.at.gradient);
    Doubles move = scaled(-1, two_loops(objective, curvature, memory, gradient));
    for (int shortenings = 0;; ++shortenings) {
      const double slope = dot(gradient, move);
      if (!(-slope > 0x1p-52 * start) || shortenings == most_shortenings) {
        memory.clear();
        return from;
      }
      Iterate to{plus(from.weights, 1, move), {}};
      to.at =
          objective.residuals.pull_back(objective.batch, to.weights, to.weights, objective.pacer);
      ++evaluations;
      const double rise = objective.value(to.weights, to.at.loss) - start;
      if (rise < 1e-4 * slope) {
        Doubles change = plus(to.at.gradient, -1, from.at.gradient);
        if (dot(move, change) > 0) memory.push_back({std::move(move), std::move(change)});
        if (memory.size() > most_secants) memory.erase(memory.begin());
        from = std::move(to);
        break;
      }
      move = scaled(std::max(0.05, slope / (slope - rise) / 2),
                    std::move(move));  // a parabola's least
    }
  }
  return from;
}

}  // namespace rsg
