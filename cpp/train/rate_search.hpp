// Choosing a learning rate. docs/algorithm.md has the method and its reasons.
#pragma once

#include "train/trainer.hpp"

namespace rsg {

// A run whose rate is yet to be chosen. `options.learning_rate` is not read.
struct RateSearch {
  const Network& network;
  const Dataset& data;
  const TrainerOptions& options;
  Index iterations;
  double highest = HUGE_VAL;  // that may be chosen
};

// A power of ten to a multiple of a quarter. It costs about 0.4 of the run.
double choose_rate(const RateSearch& search, const EvaluatorFactory& make_evaluator,
                   const BackendFactory& make_backend, Pacer& pacer);

}  // namespace rsg
