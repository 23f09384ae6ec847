#include "train/options.hpp"

#include <algorithm>

namespace rsg {
namespace {

template <class... Each>
constexpr auto describe_optimizers(TypeList<Each...> /*list*/) {
  int index = 0;
  return std::array{Optimizer{index++, Each::name, Each::moments, decouples_decay<Each>}...};
}

void check_share(const char* name, double value) {
  if (!(value >= 0 && value < 1))
    refuse(Option{name}, " must be at least 0 and below 1, not ", value);
}

// The checks of the option table. `type` is the network's.

void any(const char* /*name*/, const auto& /*value*/, ElementType /*type*/) {}

auto up_to(Index most) {
  return [most](const char* name, std::optional<Index> value, ElementType /*type*/) {
    if (value) check_range(name, *value, 1, most);
  };
}

void not_negative(const char* name, double value, ElementType type) {
  if (!(value >= 0 && value <= largest_value(type)))
    refuse(Option{name}, " must be 0 or a positive ", name_of(type), " number, not ", value);
}

void held_by_type(const char* /*name*/, const Optimizer& optimizer, ElementType type) {
  if (optimizer.epsilon < smallest_value(type) || optimizer.epsilon > largest_value(type))
    refuse(Option{"epsilon"}, " is ", optimizer.epsilon, ", which ", name_of(type), " cannot hold");
}

void count_or_exact(const char* name, const Probes& probes, ElementType /*type*/) {
  if (const auto* count = std::get_if<Index>(&probes)) {
    check_range(name, *count, 1, most_probes);
  } else if (const auto& word = std::get<std::string>(probes); word != exact_probes) {
    refuse(Option{name}, " must be a count or \"", exact_probes, "\", not \"", word, '"');
  }
}

}  // namespace

bool Optimizer::exists(const std::string& name) {
  return std::ranges::any_of(describe_optimizers(Optimizers{}),
                             [&](const Optimizer& each) { return name == each.name; });
}

Optimizer Optimizer::named(const std::string& name, double beta1, double beta2, double epsilon) {
  Optimizer optimizer = choose("optimizer", name, describe_optimizers(Optimizers{}),
                               [](const auto& each) { return each.name; });
  check_share(optimizer.moments == Adam::moments ? "beta1" : "momentum", beta1);
  check_share("beta2", beta2);
  if (!(epsilon > 0 && std::isfinite(epsilon)))
    refuse(Option{"epsilon"}, " must be positive and finite, not ", epsilon);
  if (optimizer.moments > 0) optimizer.beta1 = beta1;
  if (optimizer.moments > 1) {
    optimizer.beta2 = beta2;
    optimizer.epsilon = epsilon;
  }
  return optimizer;
}

std::vector<double> layer_rates(const Architecture& architecture, const PerLayer& learning_rate) {
  auto rates = for_each_layer("learning_rate", learning_rate, architecture.matrices());
  for (const double rate : rates) {
    if (rate != 0 &&
        !(rate >= smallest_value(architecture.type) && rate <= largest_value(architecture.type))) {
      refuse(Option{"learning_rate"}, " must be a positive ", name_of(architecture.type),
             " number, not ", rate);
    }
  }
  if (*std::max_element(rates.begin(), rates.end()) == 0) {
    refuse(Option{"learning_rate"}, " must be positive for at least one layer; 0 freezes a layer");
  }
  return rates;
}

void check_options(const Architecture& architecture, const TrainerOptions& options) {
#define RSG_CHECK(name, Type, initial, check, meaning) \
  check(#name, options.name, architecture.type);
  RSG_TRAINER_OPTIONS(RSG_CHECK)
#undef RSG_CHECK
  if (architecture.is_autoencoder() && options.update == Update::sequential) {
    refuse(Option{"update", "sequential"},
           " orders a network's layers, but an autoencoder has one matrix");
  }
  if (options.jacobian_penalty > 0 && architecture.depth() == 1) {
    refuse(Option{"jacobian_penalty"}, " acts on the last hidden layer, and this network has none");
  }
  if (options.jacobian_penalty > 0)
    architecture.refuse_embedding(Message::of(Option{"jacobian_penalty"}));
  if (options.jacobian_penalty > 0 && !options.device.is_cpu())
    refuse(Option{"jacobian_penalty"}, " does not run on a GPU: use ", Option{"device", "cpu"});
  check_masks_on(architecture, options.device);
}

void check_masks_on(const Architecture& architecture, DeviceId device) {
  if (architecture.mask_per == MaskPer::weight && !device.is_cpu())
    refuse(Option{"mask_per", "weight"}, " does not run on a GPU: use the CPU, or ",
           Option{"mask_per", "sample"});
}

}  // namespace rsg
