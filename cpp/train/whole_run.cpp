#include "train/whole_run.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "train/pretraining.hpp"

namespace rsg {
namespace {

struct Tried {
  RunResult result;
  std::vector<double> curve;  // at an automatic rate
  double score;
};

Tried train_at(const Network& network, const Dataset& data, const RunPlan& plan,
               const PerLayer& rate, const Device& device, Pacer& pacer) {
  TrainerOptions options = plan.options;
  options.learning_rate = rate;
  const std::vector<double> rates = layer_rates(network.architecture, rate);
  const Index stopped_at =
      plan.stopping ? plan.stopping->draw(plan.iterations, rates, options.schedule, options.seed)
                    : 0;
  const Index planned = plan.stopping ? stopped_at - 1 : plan.iterations;
  const auto spacing = plan.auto_rate ? curve_spacing(planned) : std::nullopt;
  Trainer trainer(network, options, device.make_backend);
  std::vector<double> curve;
  double score = HUGE_VAL;
  bool harmed = false;
  bool cancelled = false;
  try {
    Losses losses;
    if (spacing) curve.push_back(trainer.sampled_loss(data, curve_rows, pacer));
    do {
      const Index left = planned - trainer.updates();
      trainer.run(data, smaller(spacing.value_or(left), left), pacer, losses);
      if (spacing) curve.push_back(trainer.sampled_loss(data, curve_rows, pacer));
    } while (trainer.updates() < planned);
    harmed = harm_done(network, trainer, data, device.make_evaluator, pacer).has_value();
    if (plan.auto_rate && !harmed) score = trainer.sampled_loss(data, score_rows, pacer);
  } catch (const Cancelled&) {
    cancelled = true;
  }
  return {{trainer.network(), trainer.updates(), stopped_at, std::ranges::max(rates), harmed,
           cancelled},
          std::move(curve),
          score};
}

}  // namespace

RunResult train(const Network& network, const Dataset& data, const RunPlan& plan,
                const Device& device, Pacer& pacer) {
  check_range("iterations", plan.iterations, 0, most_iterations);
  plan.options.schedule.check_reaches(0, plan.stopping ? plan.iterations - 1 : plan.iterations);
  if (!plan.auto_rate)
    return train_at(network, data, plan, plan.options.learning_rate, device, pacer).result;
  check_options(network.architecture, plan.options);
  double rate = 0;
  try {
    rate = choose_rate({network, data, plan.options, plan.iterations,
                        plan.stopping ? plan.stopping->highest_rate() : HUGE_VAL},
                       device.make_evaluator, device.make_backend, pacer);
  } catch (const Cancelled&) {
    return {.network = network.copy(), .cancelled = true};
  }
  const double constant = constant_loss(network.architecture, data, device.make_evaluator);
  for (Attempt attempt{rate};;) {
    try {
      Tried tried = train_at(network, data, plan, attempt.rate, device, pacer);
      const auto next = next_attempt(attempt, tried.score, tried.curve, constant);
      if (!next || tried.result.cancelled) return std::move(tried.result);
      attempt = *next;
    } catch (const Divergence&) {
      const auto next = next_attempt(attempt, HUGE_VAL);
      if (!next) throw;
      attempt = *next;
    }
  }
}

RunResult pretrain(const Network& network, const Dataset& data, const RunPlan& plan,
                   double denoise_keep, const Device& device, const EvaluatorFactory& make_encoder,
                   Pacer& pacer) {
  const Index layers = layers_to_pretrain(network.architecture);
  RunResult whole{network.copy()};
  std::optional<Codes> codes;
  std::optional<Dataset> encoded;
  for (Index l = 0; l < layers && !whole.cancelled; ++l) {
    const Dataset& rows = encoded ? *encoded : data;
    RunPlan own = plan;
    own.options.seed = derived_seed(plan.options.seed, l);
    const RunResult stage =
        train(layer_autoencoder(network, l, denoise_keep, data), rows, own, device, pacer);
    whole = {with_encoder(whole.network, l, stage.network),
             whole.updates + stage.updates,
             stage.stopped_at,
             stage.learning_rate,
             whole.harmed || stage.harmed,
             stage.cancelled};
    if (whole.cancelled || l + 1 == layers) break;
    try {
      Codes next(stage.network, rows, make_encoder, pacer);
      encoded.emplace(next.examples());
      codes = std::move(next);
    } catch (const Cancelled&) {
      whole.cancelled = true;
    }
  }
  return whole;
}

}  // namespace rsg
