#include "train/options.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/choice.hpp"

namespace rsg {
namespace {

template <class... Each>
constexpr auto describe_optimizers(TypeList<Each...> /*list*/) {
  int index = 0;
  return std::array{Optimizer{index++, Each::name, Each::moments}...};
}

void check_strength(const char* name, double value, ElementType type) {
  if (!(value >= 0 && value <= largest_value(type))) {
    refuse(name, " must be 0 or a positive ", name_of(type), " number, not ", value);
  }
}

void check_share(const char* name, double value) {
  if (!(value >= 0 && value < 1)) refuse(name, " must be at least 0 and below 1, not ", value);
}

}  // namespace

bool Optimizer::exists(const std::string& name) {
  return std::ranges::any_of(describe_optimizers(Optimizers{}),
                             [&](const Optimizer& each) { return name == each.name; });
}

Optimizer Optimizer::named(const std::string& name, double beta1, double beta2, double epsilon) {
  Optimizer optimizer = choose("optimizer", name, describe_optimizers(Optimizers{}),
                               [](const auto& each) { return each.name; });
  check_share(name == Adam::name ? "beta1" : "momentum", beta1);
  check_share("beta2", beta2);
  if (!(epsilon > 0 && std::isfinite(epsilon)))
    refuse("epsilon must be positive and finite, not ", epsilon);
  if (optimizer.moments > 0) optimizer.beta1 = beta1;
  if (optimizer.moments > 1) {
    optimizer.beta2 = beta2;
    optimizer.epsilon = epsilon;
  }
  return optimizer;
}

const char* name_of(Sampling sampling) { return sampling == Sampling::iid ? "iid" : "shuffle"; }

Sampling sampling_named(const std::string& name) {
  return choose("sampling", name, std::array{Sampling::iid, Sampling::shuffle},
                [](Sampling sampling) { return name_of(sampling); });
}

std::vector<double> layer_rates(const Architecture& architecture, const PerLayer& learning_rate) {
  auto rates = for_each_layer("learning_rate", learning_rate, architecture.matrices());
  for (const double rate : rates) {
    if (rate != 0 &&
        !(rate >= smallest_value(architecture.type) && rate <= largest_value(architecture.type))) {
      refuse("learning_rate must be a positive ", name_of(architecture.type), " number, not ",
             rate);
    }
  }
  if (*std::max_element(rates.begin(), rates.end()) == 0) {
    refuse("learning_rate must be positive for at least one layer; 0 freezes a layer");
  }
  return rates;
}

const char* name_of(Update update) {
  return update == Update::simultaneous ? "simultaneous" : "sequential";
}

Update update_named(const std::string& name) {
  return choose("update", name, std::array{Update::simultaneous, Update::sequential},
                [](Update update) { return name_of(update); });
}

void check_options(const Architecture& architecture, const TrainerOptions& options) {
  check_range("batch_size", options.batch_size, 1, most_batch_rows);
  if (options.threads) check_range("threads", *options.threads, 1, most_threads);
  if (architecture.is_autoencoder() && options.update == Update::sequential) {
    refuse(R"(update="sequential" orders a network's layers, but an autoencoder has one matrix)");
  }
  const JacobianPenalty& penalty = options.penalty;
  check_strength("jacobian_penalty", penalty.strength, architecture.type);
  check_strength("weight_decay", options.weight_decay, architecture.type);
  const double epsilon = options.optimizer.epsilon;
  if (epsilon < smallest_value(architecture.type) || epsilon > largest_value(architecture.type)) {
    refuse("epsilon is ", epsilon, ", which ", name_of(architecture.type), " cannot hold");
  }
  if (penalty.probes) check_range("jacobian_probes", *penalty.probes, 1, most_probes);
  if (penalty.strength > 0 && architecture.depth() == 1) {
    refuse("jacobian_penalty acts on the last hidden layer, and this network has none");
  }
  if (penalty.strength > 0 && !options.device.is_cpu())
    refuse(R"(jacobian_penalty does not run on a GPU: use device="cpu")");
  check_masks_on(architecture, options.device);
}

void check_masks_on(const Architecture& architecture, DeviceId device) {
  if (architecture.mask_per == MaskPer::weight && !device.is_cpu())
    refuse(R"(mask_per="weight" does not run on a GPU: use the CPU, or mask_per="sample")");
}

}  // namespace rsg
