// Whether rows suit a network.
#pragma once

#include "data/dataset.hpp"
#include "model/architecture.hpp"

namespace rsg {

// These name the argument, the row and the column of what they refuse.
void check_inputs(const Architecture& architecture, const Matrix& x, RowSet rows);
void check_targets(const Architecture& architecture, const Batch& batch,
                   const TargetSummary& summary);
void check_masks(const Architecture& architecture, std::span<const Matrix> masks, Index rows);

// Of x, and of a tangent or cotangent for each of its rows, with this many entries.
void check_vectors(const Architecture& architecture, const Matrix& x, const char* name,
                   const Matrix& vectors, Index entries, const char* entry);

// All rows of `examples`, checked in full against a network.
Batch checked_batch(const Architecture& architecture, const Examples& examples,
                    std::vector<Index>& storage);

// Throws unless a network can train on these rows. If it can, this seldom reads them.
void check_dataset(const Architecture& architecture, const Dataset& data);

}  // namespace rsg
