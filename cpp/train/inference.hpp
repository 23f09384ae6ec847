// Prediction, loss and gradient on any back end, with their arguments and results checked.
#pragma once

#include <optional>

#include "train/backend.hpp"
#include "train/pacer.hpp"

namespace rsg {

using GivenMasks = std::optional<std::span<const Matrix>>;

// Finite arguments gave a result that is not. A search can back off from this, and from no other.
struct Overflow : BadArgument {
  using BadArgument::BadArgument;
};

template <class... Parts>
[[noreturn]] void refuse_overflow(const Architecture& architecture, const Parts&... what) {
  throw Overflow(Message::of(what..., " overflowed ", name_of(architecture.type),
                             ": x, y or the weights are too large"));
}

// How many layers lead up to hidden layer `layer`, which counts from the end if negative.
Index layers_through_hidden(const Architecture& architecture, Index layer);

// The values after the first `layers` layers: the outputs, if that is all of them.
void predict(Evaluator& evaluator, const Architecture& architecture, const Matrix& x, Index layers,
             const OutputMatrix& out);

// The outputs under `draws` random masks: `out` has all rows of x for each draw in turn.
void predict_samples(Evaluator& evaluator, const Architecture& architecture, const Matrix& x,
                     Index draws, std::uint64_t seed, const OutputMatrix& out);
void check_samples(const Architecture& architecture, const Matrix& x, Index draws);

// Those of `Evaluator`.
void jacobian(Evaluator& evaluator, const Architecture& architecture, const Matrix& x,
              const OutputJacobians& out);
void jvp(Evaluator& evaluator, const Architecture& architecture, const Matrix& x, const Matrix& v,
         const OutputMatrix& out);
void vjp(Evaluator& evaluator, const Architecture& architecture, const Matrix& x, const Matrix& u,
         const OutputMatrix& out);
void hessian(Evaluator& evaluator, const Architecture& architecture, const Matrix& x,
             const OutputMatrix& out);
void backward(Evaluator& evaluator, const Architecture& architecture, const Matrix& x,
              const Matrix& u, Parameters& gradient, const OutputMatrix* inputs);

double evaluate(Evaluator& evaluator, const Architecture& architecture, const Examples& examples);

// The mean loss on a data set, or on a fixed random sample if it has more rows than `most_rows`.
// Infinity if it overflows.
double sampled_loss(Evaluator& evaluator, const Architecture& architecture, const Dataset& data,
                    Index most_rows);

// Returns the loss. Without masks, these are the loss and gradient of `evaluate`.
double differentiate(Evaluator& evaluator, const Architecture& architecture,
                     const Examples& examples, const GivenMasks& masks, Parameters& gradient);

}  // namespace rsg
