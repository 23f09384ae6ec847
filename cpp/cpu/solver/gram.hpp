// The Gauss-Newton matrix, from rows of the Jacobian that are kept as their factors.
//
// A layer's part of a row is the outer product of its inputs and its outputs' errors, or for a
// slope the sum of two such terms. A last input of 1 stands for the biases.
#pragma once

#include <functional>
#include <memory>

#include "cpu/solver/cholesky.hpp"

namespace rsg::cpu {

// Where the factors lie in their row. Each starts on a cache line.
struct FactorLayout {
  struct Part {
    Index inputs, outputs;
    Index place;  // of the layer's weights in a flat vector
    Index first, errors_offset, term_stride;

    [[nodiscard]] Index values(Index term) const { return first + term * term_stride; }
    [[nodiscard]] Index errors(Index term) const { return values(term) + errors_offset; }
  };

  FactorLayout(const Architecture& architecture, Index term_count);

  std::vector<Part> layers;
  Index terms;
  Index width = 0;
  Index weights = 0;
};

// Writes the factors of at most `factor_rows` residuals, over zeros.
using FactorSource = std::function<void(Range residuals, Index thread, Block<double> to)>;
constexpr Index factor_rows = 32;

class Gram : public Cholesky {
 public:
  using Cholesky::Cholesky;
  virtual void form(Index residuals, const FactorSource& source, Pacer& pacer) = 0;
};

// J'J, summed over blocks of residuals, so that its memory does not grow with them.
std::unique_ptr<Gram> primal_gram(const DoubleKernels& kernels, const FactorLayout& layout);

// J J', for just this many residuals. It never forms J either.
std::unique_ptr<Gram> dual_gram(const DoubleKernels& kernels, const FactorLayout& layout,
                                Index residuals);

}  // namespace rsg::cpu
