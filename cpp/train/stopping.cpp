#include "train/stopping.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.hpp"

namespace rsg {
namespace {

// Proposes iterations from `first` to `last` uniformly, and accepts k with probability chance(k).
// This is exact and needs no table, however long the run.
template <class Chance>
Index draw_by_rejection(Index first, Index last, std::uint64_t seed, Chance chance) {
  for (Index attempt = 0;; ++attempt) {
    const Pair drawn = Stream{seed, Purpose::stopping, attempt}.pair(0);
    const Index proposed = first + below(drawn.first, last - first + 1);
    if (fraction(drawn.second) < chance(proposed)) return proposed;
  }
}

// Corollary 3: in proportion to rate * (1 - 13 rate / 16), which peaks at a rate of 8 / 13.
//
// A decaying rate puts nearly all the weight on the first few iterations, where uniform proposals
// would seldom land. So proposals come from the spans 1, 2-3, 4-7, ..., each under its own ceiling.
Index draw_step_weighted(Index iterations, double rate, const Schedule& schedule,
                         std::uint64_t seed) {
  const auto weight = [&](double factor) { return factor * (1 - rate * factor * 13 / 16); };
  if (!(weight(1) > 0)) {
    refuse("step-weighted ", Option{"stopping"}, " needs a ", Option{"learning_rate"},
           " below 16/13, not ", rate);
  }
  std::vector<double> ceilings;
  std::vector<double> cumulative;
  const auto length = [&](Index first) { return std::min(first, iterations + 1 - first); };
  for (Index first = 1; first <= iterations; first *= 2) {
    const Index last = first + length(first) - 1;
    const double lowest = std::min(schedule.factor(first), schedule.factor(last));
    const double highest = schedule.factor(std::clamp(schedule.warmup(), first, last));
    ceilings.push_back(weight(std::min(std::max(8 / (13 * rate), lowest), highest)));
    cumulative.push_back((first > 1 ? cumulative.back() : 0) +
                         ceilings.back() * static_cast<double>(length(first)));
  }
  for (Index attempt = 0;; ++attempt) {
    const Stream stream{seed, Purpose::stopping, attempt};
    const double pick = fraction(stream.pair(1).first) * cumulative.back();
    const auto span =
        std::upper_bound(cumulative.begin(), cumulative.end() - 1, pick) - cumulative.begin();
    const Pair drawn = stream.pair(0);
    const Index first = Index{1} << span;
    const Index proposed = first + below(drawn.first, length(first));
    if (fraction(drawn.second) * ceilings[span] < weight(schedule.factor(proposed)))
      return proposed;
  }
}

}  // namespace

Stopping Stopping::uniform() { return Stopping(Kind::uniform); }

Stopping Stopping::step_weighted() { return Stopping(Kind::step_weighted); }

Stopping Stopping::tail(Index last) {
  check_range("last", last, 1, most_iterations);
  Stopping stopping(Kind::tail);
  stopping.last_ = last;
  return stopping;
}

Stopping Stopping::gamma(double shape) {
  if (!(shape > 1 && std::isfinite(shape))) {
    refuse("shape must be finite and above 1, so that the density rises to a peak, not ", shape);
  }
  Stopping stopping(Kind::gamma);
  stopping.shape_ = shape;
  return stopping;
}

Stopping Stopping::custom(std::vector<double> weights) {
  double largest = 0;
  for (Index k = 0; k < std::ssize(weights); ++k) {
    if (!(weights[k] >= 0 && std::isfinite(weights[k]))) {
      refuse("weights[", k, "] is ", weights[k], ": each must be finite and not negative");
    }
    largest = std::max(largest, weights[k]);
  }
  if (largest == 0) refuse("weights needs at least one positive entry");
  for (double& weight : weights) weight /= largest;
  Stopping stopping(Kind::custom);
  stopping.weights_ = std::move(weights);
  return stopping;
}

Index Stopping::draw(Index iterations, std::span<const double> rates, const Schedule& schedule,
                     std::uint64_t seed) const {
  check_range("iterations", iterations, 1, most_iterations);
  Index first = 1;
  switch (kind_) {
    case Kind::step_weighted:
      return draw_step_weighted(iterations, *std::max_element(rates.begin(), rates.end()), schedule,
                                seed);
    case Kind::gamma:
      return draw_by_rejection(1, iterations, seed, [&](Index k) {
        const double share = static_cast<double>(k) / static_cast<double>(iterations);
        return std::exp((shape_ - 1) * (std::log(share) + (1 - share)));
      });
    case Kind::custom:
      if (std::ssize(weights_) != iterations) {
        refuse("custom ", Option{"stopping"}, " needs a weight for each of the ", iterations,
               " iterations, but has ", weights_.size());
      }
      return draw_by_rejection(1, iterations, seed, [&](Index k) { return weights_[k - 1]; });
    case Kind::tail:
      if (last_ > iterations) {
        refuse(Option{"stopping"}, " in a tail of ", last_,
               " needs at least that many iterations, not ", iterations);
      }
      first = iterations - last_ + 1;
      break;
    case Kind::uniform:
      break;
  }
  return draw_by_rejection(first, iterations, seed, [](Index) { return 1.0; });
}

}  // namespace rsg
