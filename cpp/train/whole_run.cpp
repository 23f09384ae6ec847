#include "train/whole_run.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "train/pretraining.hpp"
#include "train/random.hpp"

namespace rsg {
namespace {

// A run has gone wrong if its loss grew by this factor: first on a sample, and then on all rows.
constexpr double much_worse = 10;
constexpr Index first_look = 256;

RunResult train_at(const Network& network, const Dataset& data, const RunPlan& plan,
                   const PerLayer& rate, const Device& device, Pacer& pacer) {
  TrainerOptions options = plan.options;
  options.learning_rate = rate;
  const std::vector<double> rates = layer_rates(network.architecture, rate);
  const Index stopped_at =
      plan.stopping ? plan.stopping->draw(plan.iterations, rates, plan.schedule, options.seed) : 0;
  Trainer trainer(network, options, plan.schedule, device.make_backend);
  bool harmed = false;
  bool cancelled = false;
  try {
    Losses losses;
    trainer.run(data, plan.stopping ? stopped_at - 1 : plan.iterations, pacer, losses);
    harmed = harm_done(network, trainer, data, device.make_evaluator, pacer).has_value();
  } catch (const Cancelled&) {
    cancelled = true;
  }
  return {trainer.network(), trainer.updates(), stopped_at, std::ranges::max(rates), harmed,
          cancelled};
}

}  // namespace

double lowered(double rate) {
  constexpr double lowest = 1e-37;  // that float32 holds
  return std::max(rate / std::sqrt(10.0), lowest);
}

std::optional<std::string> harm_done(const Network& start, Trainer& trainer, const Dataset& data,
                                     const EvaluatorFactory& make_evaluator, Pacer& pacer) {
  const auto evaluator = make_evaluator(start);
  const Evaluator::Paced paced(*evaluator, pacer);
  double before = 0;
  double after = 0;
  for (const Index rows : {first_look, data.size()}) {
    before = sampled_loss(*evaluator, start.architecture, data, rows);
    after = trainer.sampled_loss(data, rows, pacer);
    if (after <= much_worse * before) return std::nullopt;
  }
  if (std::isinf(after)) throw Divergence(trainer.updates(), "the loss");
  return text(std::setprecision(3), "training made the loss worse, from ", before, " to ", after,
              ": lower learning_rate");
}

RunResult train(const Network& network, const Dataset& data, const RunPlan& plan,
                const Device& device, Pacer& pacer) {
  check_range("iterations", plan.iterations, 0, most_iterations);
  plan.schedule.check_reaches(0, plan.stopping ? plan.iterations - 1 : plan.iterations);
  if (!plan.auto_rate)
    return train_at(network, data, plan, plan.options.learning_rate, device, pacer);
  check_options(network.architecture, plan.options);
  double rate = 0;
  try {
    rate = choose_rate({network, data, plan.options, plan.schedule, plan.iterations,
                        plan.stopping ? plan.stopping->highest_rate() : HUGE_VAL},
                       device.make_evaluator, device.make_backend, pacer);
  } catch (const Cancelled&) {
    return {.network = network.copy(), .cancelled = true};
  }
  for (int tries = 1;; ++tries, rate = lowered(rate)) {
    try {
      RunResult result = train_at(network, data, plan, rate, device, pacer);
      if (!result.harmed || tries == auto_tries) return result;
    } catch (const Divergence&) {
      if (tries == auto_tries) throw;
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
