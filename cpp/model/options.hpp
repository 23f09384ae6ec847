// The options of training, and their checks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/architecture.hpp"

namespace rsg {

constexpr Index most_batch_rows = Index{1} << 24;
constexpr Index most_iterations = (Index{1} << 44) - 1;  // what the random streams can count
constexpr Index most_threads = 1024;

struct TrainerOptions {
  PerLayer learning_rate;
  Index batch_size = 100;
  std::uint64_t seed = 0;
  std::optional<Index> threads = std::nullopt;  // at most this many
};

void check_options(const Architecture& architecture, const TrainerOptions& options);

// One checked rate for each layer.
std::vector<double> layer_rates(const Architecture& architecture, const PerLayer& learning_rate);

// Throws unless `value` is from `lowest` to `highest`.
void check_range(const char* name, Index value, Index lowest, Index highest);

}  // namespace rsg
