// Small seeded problems, and ways to compare what comes of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "testing.hpp"
#include "train/initial_weights.hpp"
#include "train/trainer.hpp"

namespace rsg::testing {

template <class T>
Matrix matrix_of(const T* values, Index rows, Index columns, bool flat = false) {
  const auto type = sizeof(T) == 4 ? ElementType::float32 : ElementType::float64;
  return dense(reinterpret_cast<const std::byte*>(values), type, rows, columns, flat);
}

struct Problem {
  Problem(const NetworkOptions& given, Index count) : Problem(Architecture(given), count) {}

  Problem(const Architecture& architecture, Index count)
      : network(draw_network(architecture, 1)),
        rows(count),
        options{.learning_rate = 0.05, .batch_size = rows, .seed = 7} {
    std::mt19937_64 generator(rows);
    const Index classes = std::max<Index>(2, architecture.outputs());
    for (Index i = 0; i < rows * architecture.inputs(); ++i) {
      x.push_back(static_cast<float>(generator() % 2001) / 1000 - 1);
    }
    for (Index i = 0; i < rows; ++i) y.push_back(static_cast<double>(generator() % classes));
  }

  [[nodiscard]] Examples examples() const {
    const Matrix inputs = matrix_of(x.data(), rows, network.architecture.inputs());
    if (network.architecture.is_autoencoder()) return Examples::unlabelled(inputs);
    return {inputs, matrix_of(y.data(), rows, 1, true)};
  }

  [[nodiscard]] Trainer trainer(const cpu::InstructionSet* set, Index threads = 1) const {
    TrainerOptions scheduled = options;
    scheduled.schedule = Schedule::power(0.25);
    return {network, scheduled, cpu::backend_factory({set, threads})};
  }

  Network network;
  Index rows;
  TrainerOptions options;
  std::vector<float> x;
  std::vector<double> y;
};

// Every kind of mask and an autoencoder: plain, and with each option that has code of its own.
template <class Check>
void for_each_kind(const std::vector<Index>& widths, Index rows, const Check& check) {
  for (const std::string kind : {"batch", "sample", "weight", "tied"}) {
    for (const std::string extra : {"nothing", "probes", "exact", "sequential", "adam"}) {
      const bool tied = kind == "tied";
      const auto max_norm = extra == "nothing" ? std::nullopt : std::optional(0.9);
      std::vector<Index> own = widths;
      if (extra == "exact") own[0] = 5;
      Problem problem(
          tied ? Architecture(AutoencoderOptions{.visible = own[0],
                                                 .hidden = widths[1],
                                                 .output = "linear",
                                                 .keep = 0.7,
                                                 .max_norm = max_norm})
               : Architecture(NetworkOptions{
                     .widths = own, .keep = 0.7, .mask_per = kind, .max_norm = max_norm}),
          rows);
      if (tied) problem.options.learning_rate = 0.002;
      if (extra == "sequential" && !tied) problem.options.update = Update::sequential;
      if (extra == "probes" || extra == "exact") {
        problem.options.jacobian_penalty = 0.1;
        problem.options.jacobian_probes = extra == "exact" ? Probes(extra) : Probes(2);
      }
      if (extra == "adam") {
        problem.options.optimizer = Optimizer::named("adam", 0.9, 0.999, 0.1);
        problem.options.weight_decay = 0.01;
        problem.options.sampling = Sampling::shuffle;
        if (!tied)
          problem.network = standardized(problem.network, Dataset(problem.examples()), false);
      }
      check(problem, text(kind, " with ", extra));
    }
  }
}

}  // namespace rsg::testing
