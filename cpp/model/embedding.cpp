#include "model/embedding.hpp"

#include <algorithm>

#include "model/architecture.hpp"

namespace rsg {

void EmbeddingOptions::check_sizes() const {
  check_range("bins", bins, 1, most_bins);
  check_range("size", size, 1, most_functions);
  if (columns.empty()) refuse("an embedding needs at least one column");
  if (std::ssize(columns) * size > most_units)
    refuse("the embedding asks for more than ", most_units, " functions");
  if (clip && !(*clip >= 1e-6 && *clip <= 1e6))
    refuse(Option{"clip"}, " must be from 1e-06 to 1e+06, or None, not ", *clip);
}

Embedding::Embedding(const EmbeddingOptions& options, Index input_count, const Scaling* scaling)
    : EmbeddingOptions(options), inputs(input_count) {
  check_sizes();
  if (std::ssize(knots) != count() * (bins + 1))
    refuse("the embedding needs ", bins + 1, " knots for each of its columns");
  std::vector<bool> taken(inputs);
  for (Index c = 0; c < count(); ++c) {
    const Index column = columns[c];
    if (column < 0 || column >= inputs)
      refuse("the embedding has column ", column, ", but the network has ", inputs, " inputs");
    if (taken[column]) refuse("the embedding has column ", column, " twice");
    taken[column] = true;
    const auto own = std::span(knots).subspan(c * (bins + 1), bins + 1);
    const auto last = std::ranges::adjacent_find(own, std::greater_equal());
    used_bins.push_back(smaller(last - own.begin(), bins));
    if (!std::ranges::all_of(own, [](double knot) { return std::isfinite(knot); }) ||
        std::any_of(last, own.end(), [&](double knot) { return knot != own.back(); }))
      refuse("the knots of column ", column, " must be finite, and rise");
    if (scaling != nullptr && scaling->is_log(column) && own.front() <= 0)
      refuse("column ", column, " has a knot at ", own.front(), ", which has no logarithm");
    for (const double knot : own)
      standard_knots.push_back(scaling != nullptr ? scaling->to_standard(knot, column) : knot);
  }
}

}  // namespace rsg
