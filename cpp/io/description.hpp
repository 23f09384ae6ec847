// Architectures and trainers' options as JSON, under the names that Python gives them.
#pragma once

#include <functional>

#include "io/json.hpp"
#include "train/trainer.hpp"

namespace rsg::io {

constexpr int most_metadata_nesting = 32;

// A user's JSON object, checked, in the form that `Notes` holds.
std::string checked_metadata(std::string_view json);

// The entries "kind", "architecture", "seed" and "metadata". Scaling is in tensors.
Json::Object describe(const Architecture& architecture);

// An embedding's knots are a tensor too, of this shape.
using KnotReader = std::function<std::vector<double>(Index rows, Index columns)>;
Architecture described_architecture(const Json& description, const KnotReader& read_knots);

Json describe(const TrainerOptions& options);
TrainerOptions described_options(const Json& trainer);

// Refuses an entry, at any depth, that the description of what was read lacks. To pass over it
// would give another model or trainer than the one that was saved.
void refuse_unknown(const Json& given, const Json& understood);

}  // namespace rsg::io
