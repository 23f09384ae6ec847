// The parts of layer-wise pretraining. docs/algorithm.md has the method.
#pragma once

#include "train/backend.hpp"

namespace rsg {

// Throws if there are none.
Index layers_to_pretrain(const Architecture& architecture);

// The autoencoder that starts from hidden layer l, for a network whose inputs are `data`.
Network layer_autoencoder(const Network& network, Index l, double keep, const Dataset& data);

// The network with a trained autoencoder's encoder as its layer l.
Network with_encoder(const Network& network, Index l, const Network& autoencoder);

// The next layer's rows: the codes of those rows of `data` that count, with their weights.
class Codes {
 public:
  Codes(const Network& autoencoder, const Dataset& data, const EvaluatorFactory& make_evaluator,
        Pacer& pacer);

  [[nodiscard]] Examples examples() const { return examples_; }

 private:
  Buffer values_;
  Buffer weights_;
  Examples examples_;
};

}  // namespace rsg
