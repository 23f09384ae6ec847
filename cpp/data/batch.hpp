// Examples to train on or to score.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/jacobians.hpp"

namespace rsg {

class Mirrors;

// A caller's arrays, borrowed. Only x may be remote.
struct Examples {
  Matrix x;
  Matrix y;  // (rows, outputs), or flat: values for one output and class numbers for several
  std::optional<Matrix> sample_weight = std::nullopt;
  bool labelled = true;
  Mirrors* mirrors = nullptr;  // if they are a data set's, and so never change
  std::optional<Jacobians> jacobian = std::nullopt;  // the targets' slopes
  bool skips_missing = false;                        // NaN in y or the slopes was not observed
  std::optional<RowSet> chosen = std::nullopt;       // the rows that a call takes, if not all

  // With these slopes. If it had no y, then no value was observed.
  [[nodiscard]] Examples with_slopes(const Jacobians& slopes) const;

  // For an autoencoder, whose targets are its inputs.
  static Examples unlabelled(const Matrix& x, const std::optional<Matrix>& sample_weight = {}) {
    return {x, x, sample_weight, false};
  }
};

// The examples that count: those of the chosen rows whose weight is not zero.
struct Batch {
  Examples examples;
  RowSet rows;
  double mean_weight = 1;

  // What the loss of a row of the arrays is multiplied by.
  [[nodiscard]] double weight(Index row) const {
    return examples.sample_weight ? examples.sample_weight->at(row, 0) / mean_weight : 1;
  }
};

// Checks shapes and weights. `storage` holds the batch's list of rows, if it needs one of its own.
Batch make_batch(const Examples& examples, RowSet chosen, std::vector<Index>& storage);

// The rows at these positions among `members`, whose weights were checked. It may be empty.
Batch batch_at(const Examples& examples, RowSet members, std::span<const Index> positions,
               std::vector<Index>& storage);

// What decides at a glance whether targets suit a network.
struct TargetSummary {
  double lowest;
  double highest;
  bool whole;            // all are whole numbers
  bool one_hot;          // each row has exactly one positive entry
  bool missing = false;  // some were not observed, and the fields above leave them out
};

// Also checks that the targets and their slopes are finite, or may be missing.
TargetSummary summarize_targets(const Batch& batch);

}  // namespace rsg
