#include "model/options.hpp"

#include <algorithm>

namespace rsg {

void check_range(const char* name, Index value, Index lowest, Index highest) {
  if (value < lowest || value > highest) {
    refuse(name, " must be from ", lowest, " to ", highest, ", not ", value);
  }
}

std::vector<double> layer_rates(const Architecture& architecture, const PerLayer& learning_rate) {
  auto rates = for_each_layer("learning_rate", learning_rate, architecture.depth());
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

void check_options(const Architecture& architecture, const TrainerOptions& options) {
  layer_rates(architecture, options.learning_rate);
  check_range("batch_size", options.batch_size, 1, most_batch_rows);
  if (options.threads) check_range("threads", *options.threads, 1, most_threads);
}

}  // namespace rsg
