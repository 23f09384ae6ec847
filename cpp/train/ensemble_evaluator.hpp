// An ensemble's results on any back end, with their arguments checked. The members' results are
// summed in float64, in order. Arrays are the host's.
#pragma once

#include "model/ensemble.hpp"
#include "train/inference.hpp"

namespace rsg {

// It borrows the ensemble, and serves one thread at a time. On the CPU, no call allocates.
class EnsembleEvaluator {
 public:
  EnsembleEvaluator(const Ensemble& ensemble, const Device& device, Index most_rows);

  void predict(const Matrix& x, const OutputMatrix& out);
  void jacobian(const Matrix& x, const OutputJacobians& out);
  void jvp(const Matrix& x, const Matrix& v, const OutputMatrix& out);
  void vjp(const Matrix& x, const Matrix& u, const OutputMatrix& out);

  // The standard deviation of the members' predictions.
  void spread(const Matrix& x, const OutputMatrix& out);

 private:
  enum class Statistic : std::uint8_t { mean, deviation };

  // `compute(evaluator, architecture, rows, part)` writes a member's results for some rows of x,
  // one after the other. A plain matrix of results is an `out` of one output.
  template <class Compute>
  void combine(Statistic statistic, const Matrix& x, const OutputJacobians& out,
               const Compute& compute);

  const Ensemble& ensemble_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;
  std::vector<double> results_;  // of each member in turn, for one chunk of rows
};

}  // namespace rsg
