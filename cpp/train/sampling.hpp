#pragma once

#include <span>

#include "model/batch.hpp"
#include "train/random.hpp"

namespace rsg {

// As many rows of `data` as `storage` holds, drawn with replacement.
inline Batch draw_batch(const Batch& data, const Stream& stream, std::span<Index> storage) {
  const Index count = std::ssize(storage);
  const RowSet rows = data.rows;
  for (Index e = 0; e < count; e += 2) {
    const Pair drawn = stream.pair(static_cast<std::uint32_t>(e / 2));
    storage[e] = rows[below(drawn.first, rows.count)];
    if (e + 1 < count) storage[e + 1] = rows[below(drawn.second, rows.count)];
  }
  return {data.examples, {storage.data(), count}, data.mean_weight};
}

}  // namespace rsg
