#include "model/options.hpp"

#include <algorithm>
#include <array>

#include "model/choice.hpp"

namespace rsg {

void check_range(const char* name, Index value, Index lowest, Index highest) {
  if (value < lowest || value > highest) {
    refuse(name, " must be from ", lowest, " to ", highest, ", not ", value);
  }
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
  if (architecture.tied) rates.push_back(rates.front());
  return rates;
}

Update update_named(const std::string& name) {
  return choose(
      "update", name, std::array{Update::simultaneous, Update::sequential},
      [](Update update) { return update == Update::simultaneous ? "simultaneous" : "sequential"; });
}

void check_options(const Architecture& architecture, const TrainerOptions& options) {
  check_range("batch_size", options.batch_size, 1, most_batch_rows);
  if (options.threads) check_range("threads", *options.threads, 1, most_threads);
  if (architecture.tied && options.update == Update::sequential) {
    refuse(R"(update="sequential" orders a network's layers, but an autoencoder has one matrix)");
  }
  const JacobianPenalty& penalty = options.penalty;
  if (!(penalty.strength >= 0 && penalty.strength <= largest_value(architecture.type))) {
    refuse("jacobian_penalty must be 0 or a positive ", name_of(architecture.type), " number, not ",
           penalty.strength);
  }
  if (penalty.probes) check_range("jacobian_probes", *penalty.probes, 1, most_probes);
  if (penalty.strength > 0 && architecture.depth() == 1) {
    refuse("jacobian_penalty acts on the last hidden layer, and this network has none");
  }
}

}  // namespace rsg
