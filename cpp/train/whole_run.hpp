// Runs from start to end, for hosts that take no part in them.
#pragma once

#include "train/run.hpp"

namespace rsg {

// What a poll throws to end a run early, with its work kept.
struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("the call was cancelled") {}
};

struct Trained {
  Network network;
  Index updates = 0;
  Index stopped_at = 0;      // R, if one was drawn
  double learning_rate = 0;  // the largest of the layers', once there is one
  double validation_loss = NAN;
  bool harmed = false;
  EndedBy ended_by = EndedBy::interruption;
  double weight_decay = 0;

  [[nodiscard]] bool cancelled() const { return ended_by == EndedBy::interruption; }
};

// The plan has one stop. Under `auto_rate`, this also searches for the first rate.
Trained train(const Network& network, const Dataset& data, const Dataset* validation, RunPlan plan,
              const Device& device, Pacer& pacer);

// The plan is for each hidden layer, and the result has the last one's R, rate and validation loss.
// `make_encoder` turns each layer's rows into the next one's.
Trained pretrain(const Network& network, const Dataset& data, const Dataset* validation,
                 const RunPlan& plan, double denoise_keep, const Device& device,
                 const EvaluatorFactory& make_encoder, Pacer& pacer);

}  // namespace rsg
