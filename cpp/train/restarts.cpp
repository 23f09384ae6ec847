#include "train/restarts.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "model/losses.hpp"
#include "train/sampling.hpp"

namespace rsg {
namespace {

constexpr int most_rates = 5;
constexpr Index curve_points = 20;
constexpr Index shortest_judged = 100;  // updates

constexpr double much_worse = 10;  // than at the start
constexpr double same_score = 1.1;
constexpr double large_gain = 1.5;

double lowered(double rate) {
  constexpr double lowest = 1e-37;  // that float32 holds
  return std::max(rate / std::sqrt(10.0), lowest);
}

// The bias at which an output fits targets of this mean.
double bias_for(const Architecture& architecture, double mean) {
  const double positive = std::max(mean, 1e-9);
  const std::string_view output = architecture.objective.output;
  if (architecture.objective.targets == Targets::labels)
    return mean > 0.5 ? 1 : (architecture.outputs() == 1 ? -1 : 0);
  if (output == LinearOutput::output_name) return mean;
  if (output == SigmoidOutput::output_name) return std::log(positive / std::max(1 - mean, 1e-9));
  return std::log(positive);
}

// The bias at which one output has the least loss. A class number stands for a 1 among zeros, and
// so does a hinge's label.
double best_bias(const Architecture& architecture, const Batch& batch, Index output) {
  const Matrix& y = batch.examples.y;
  const bool labels = architecture.objective.targets == Targets::labels;
  std::vector<double> targets;
  std::vector<double> weights;
  double sum = 0;
  double total = 0;
  for (Index position = 0; position < batch.rows.count; ++position) {
    const Index row = batch.rows[position];
    double value = y.columns == architecture.outputs()
                       ? y.at(row, output)
                       : static_cast<double>(y.at(row, 0) == static_cast<double>(output));
    if (std::isnan(value)) continue;
    if (architecture.y_scaling) value = architecture.y_scaling->to_standard(value, output);
    targets.push_back(labels ? std::max(value, 0.0) : value);
    weights.push_back(batch.weight(row));
    sum += weights.back() * targets.back();
    total += weights.back();
  }
  if (targets.empty()) return 0;
  return best_constant(architecture, output, targets, weights)
      .value_or(bias_for(architecture, sum / total));
}

struct Symptoms {
  bool dead = false;      // no better than a constant, and no longer improving
  bool unfitted = false;  // a notable share of the loss is left
  bool unsteady = false;  // far above its least, or it gave back much of its fall on the way
};

Symptoms symptoms_of(std::span<const double> curve, double constant) {
  if (curve.size() < 3) return {};
  const double end = curve.back();
  if (constant < 1e-6 * curve.front()) constant = HUGE_VAL;  // the sample's targets are all alike
  const double untrained = std::min(curve.front(), constant);
  double rises = 0;
  for (std::size_t i = 1; i < curve.size(); ++i) rises += std::max(0.0, curve[i] - curve[i - 1]);
  return {.dead = end > 0.95 * constant && end > 0.98 * curve[curve.size() / 2],
          .unfitted = end > 0.05 * untrained,
          .unsteady = end > 1.5 * std::ranges::min(curve) ||
                      rises > std::max(0.25 * (untrained - end), 0.2 * end)};
}

}  // namespace

std::optional<std::string> harm_done(const Network& start, Trainer& trainer, const Dataset& data,
                                     const EvaluatorFactory& make_evaluator, Pacer& pacer) {
  const auto evaluator = make_evaluator(start);
  evaluator->jacobian_weight = trainer.options().jacobian_weight;
  const Evaluator::Paced paced(*evaluator, pacer);
  double before = 0;
  double after = 0;
  for (const Index rows : {curve_rows, data.size()}) {
    before = sampled_loss(*evaluator, start.architecture, data, rows);
    after = trainer.sampled_loss(data, rows, pacer);
    if (after <= much_worse * before) return std::nullopt;
  }
  if (std::isinf(after)) throw Divergence(trainer.updates(), "the loss");
  return text(std::setprecision(3), "training made the loss worse, from ", before, " to ", after,
              ": lower learning_rate");
}

std::optional<Index> curve_spacing(Index planned) {
  if (planned < shortest_judged) return std::nullopt;
  return divide_up(planned, curve_points);
}

double constant_loss(const Architecture& architecture, const Dataset& data,
                     const EvaluatorFactory& make_evaluator, double jacobian_weight) {
  check_dataset(architecture, data);
  if (data.batch().examples.y.remote != nullptr) return HUGE_VAL;
  std::vector<Index> storage;
  const Batch sample = sample_of(data.batch(), curve_rows, storage);
  Network constant{architecture, Parameters(architecture)};
  const OutputMatrix biases = constant.biases(architecture.depth() - 1);
  for (Index output = 0; output < architecture.outputs(); ++output)
    biases.set(output, 0, best_bias(architecture, sample, output));
  const auto evaluator = make_evaluator(constant);
  evaluator->jacobian_weight = jacobian_weight;
  return sampled_loss(*evaluator, architecture, data, curve_rows);
}

std::optional<Attempt> next_attempt(const Attempt& attempt, double score,
                                    std::span<const double> curve, double constant) {
  if (attempt.number > most_rates) return std::nullopt;  // it repeated the best
  const double rate = std::get<double>(attempt.rate);
  const Symptoms seen = symptoms_of(curve, constant);
  const double gain = attempt.best_score / score;
  const bool promising = (seen.unsteady && gain > same_score) ||
                         (gain > large_gain && std::isfinite(attempt.best_score));
  if (attempt.number < most_rates &&
      (std::isinf(score) || seen.dead || (seen.unfitted && promising))) {
    const bool best = score < attempt.best_score;
    return Attempt{lowered(rate), attempt.number + 1, best ? rate : attempt.best_rate,
                   best ? score : attempt.best_score};
  }
  // Where noise is most of the loss, a small share of the loss may be all that there is to gain.
  const double learnt = curve.empty() || curve.back() <= constant / 2
                            ? 1
                            : std::max(constant / curve.back() - 1, 0.0);
  if (score <= (1 + (same_score - 1) * learnt) * attempt.best_score) return std::nullopt;
  return Attempt{attempt.best_rate, most_rates + 1};
}

}  // namespace rsg
