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

// Writes the codes of those rows of `data` that count.
void encode_rows(const Network& autoencoder, const Dataset& data,
                 const EvaluatorFactory& make_evaluator, const OutputMatrix& codes, Pacer& pacer);

// The next layer's rows: those codes, with their weights.
class Codes {
 public:
  Codes(const Network& autoencoder, const Dataset& data, const EvaluatorFactory& make_evaluator,
        Pacer& pacer);

  [[nodiscard]] const Dataset& dataset() const { return *dataset_; }

 private:
  Buffer values_;
  Buffer weights_;
  std::unique_ptr<Dataset> dataset_;
};

}  // namespace rsg
