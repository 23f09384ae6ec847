// Whether a run at an automatic rate starts again at a lower one. docs/algorithm.md has the rules.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "train/trainer.hpp"

namespace rsg {

// Says how, if training has made the loss far worse than at `start`. Throws `Divergence` if it has
// overflowed.
std::optional<std::string> harm_done(const Network& start, Trainer& trainer, const Dataset& data,
                                     const EvaluatorFactory& make_evaluator, Pacer& pacer);

// A run's loss curve is `sampled_loss` on this many rows, from update 0 and at each multiple of its
// spacing. A run that is too short to judge has no spacing.
constexpr Index curve_rows = 256;
std::optional<Index> curve_spacing(Index planned);

// The rows on which the results of two attempts are compared.
constexpr Index score_rows = 4096;

// On the curve's rows, the loss of the best prediction that ignores x. Infinity if it is not known.
double constant_loss(const Architecture& architecture, const Dataset& data,
                     const EvaluatorFactory& make_evaluator, double jacobian_weight);

// One go at a run.
struct Attempt {
  PerLayer rate;  // one number, if it is automatic
  Index number = 1;
  double best_rate = 0;  // of the attempts before it, and that one's score
  double best_score = HUGE_VAL;
};

// What follows an attempt with this curve, whose result has this loss as its score. One that blew
// up has a score of infinity. If nothing follows, its result stands.
std::optional<Attempt> next_attempt(const Attempt& attempt, double score,
                                    std::span<const double> curve = {}, double constant = HUGE_VAL);

}  // namespace rsg
