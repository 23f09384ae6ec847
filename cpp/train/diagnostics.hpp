// Measurements of the training objective around a network's weights, on a whole data set.
//
// They compute in float64 whatever the network's type. Under dropout, the objective is the mean
// loss under `Masks::for_measuring`.
#pragma once

#include "train/backend.hpp"
#include "train/pacer.hpp"

namespace rsg {

class Diagnostics {
 public:
  // Borrows the pacer, and rows that were checked.
  Diagnostics(const Network& network, const Batch& data, std::uint64_t seed,
              EvaluatorFactory make_evaluator, Pacer& pacer);

  // The Hessian's spectral norm, by power iteration. It stops after `iterations`, or once the
  // estimate changes by less than `tolerance` of itself.
  double smoothness(Index iterations, double tolerance);

  // The summed variance of the gradient over a trainer's first `batches` batches and masks.
  double batch_variance(Index batch_size, Index batches);

  // The share of random points whose objective is lower by more than `tolerance` of it. Each weight
  // and bias moves uniformly within `radius`, and then inside the constraints.
  double better_share(double radius, Index points, double tolerance);

  // The objective at the weights themselves.
  double objective();

 private:
  double loss();
  [[nodiscard]] Parameters direction(Index number) const;
  void move(const Parameters& direction, double distance);
  void differentiate(const Batch& batch, const Masks& masks, Parameters& gradient);

  Network centre_;
  Network moved_;
  Batch data_;
  Masks masks_;
  EvaluatorFactory make_evaluator_;
  Pacer& pacer_;
};

}  // namespace rsg
