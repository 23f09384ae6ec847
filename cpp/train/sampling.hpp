#pragma once

#include <span>
#include <vector>

#include "model/batch.hpp"
#include "train/random.hpp"

namespace rsg {

// As many rows of `data` as `storage` holds, drawn with replacement.
inline Batch draw_batch(const Batch& data, const Stream& stream, std::span<Index> storage) {
  const Index count = std::ssize(storage);
  const RowSet rows = data.rows;
  for_each_draw(stream, 0, count,
                [&](Index e, std::uint64_t draw) { storage[e] = rows[below(draw, rows.count)]; });
  return {data.examples, {storage.data(), count}, data.mean_weight};
}

// All of `data`, or a fixed random sample if it has more rows than `most_rows`.
inline Batch sample_of(const Batch& data, Index most_rows, std::vector<Index>& storage) {
  if (data.rows.count <= most_rows) return data;
  storage.resize(most_rows);
  return draw_batch(data, {0, Purpose::rows}, storage);
}

}  // namespace rsg
