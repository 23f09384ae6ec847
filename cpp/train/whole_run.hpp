// One whole run of Algorithms 1 to 3, for hosts that have no Python. rsgcore.train adds histories
// and choices to the same rules, and gives the same bits.
#pragma once

#include "train/rate_search.hpp"
#include "train/restarts.hpp"
#include "train/stopping.hpp"

namespace rsg {

// What a poll throws to end a run early, with its work kept.
struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("the call was cancelled") {}
};

struct RunPlan {
  TrainerOptions options;
  bool auto_rate;  // then `options.learning_rate` is not read
  Index iterations;
  std::optional<Stopping> stopping;
};

struct RunResult {
  Network network;
  Index updates = 0;
  Index stopped_at = 0;      // R, if one was drawn
  double learning_rate = 0;  // the largest of the layers', once there is one
  bool harmed = false;
  bool cancelled = false;
};

RunResult train(const Network& network, const Dataset& data, const RunPlan& plan,
                const Device& device, Pacer& pacer);

// The plan is for each hidden layer, and the result has the last one's R and rate. `make_encoder`
// turns each layer's rows into the next one's.
RunResult pretrain(const Network& network, const Dataset& data, const RunPlan& plan,
                   double denoise_keep, const Device& device, const EvaluatorFactory& make_encoder,
                   Pacer& pacer);

}  // namespace rsg
