#pragma once

#include <span>
#include <vector>

#include "model/batch.hpp"
#include "model/options.hpp"
#include "train/shuffle.hpp"

namespace rsg {

// As many rows of `data` as `storage` holds, drawn with replacement.
inline Batch draw_batch(const Batch& data, const Stream& stream, std::span<Index> storage) {
  const Index count = std::ssize(storage);
  const RowSet rows = data.rows;
  for_each_draw(stream, 0, count,
                [&](Index e, std::uint64_t draw) { storage[e] = rows[below(draw, rows.count)]; });
  return {data.examples, {storage.data(), count}, data.mean_weight};
}

// The rows of step number `iteration`. Shuffled passes lie end to end, so every batch is full.
inline Batch batch_of_step(const Batch& data, Sampling sampling, std::uint64_t seed,
                           Index iteration, std::span<Index> storage) {
  if (sampling == Sampling::iid) return draw_batch(data, {seed, Purpose::rows, iteration}, storage);
  __extension__ using Wide = __int128;
  const Index count = data.rows.count;
  const Wide before = Wide{iteration - 1} * std::ssize(storage);
  auto pass = static_cast<Index>((before / count) & most_iterations);
  auto position = static_cast<Index>(before % count);
  Shuffle order(seed, pass, count);
  for (Index& row : storage) {
    if (position == count) {
      pass = (pass + 1) & most_iterations;
      order = Shuffle(seed, pass, count);
      position = 0;
    }
    row = data.rows[order[position++]];
  }
  return {data.examples, {storage.data(), std::ssize(storage)}, data.mean_weight};
}

// All of `data`, or a fixed random sample if it has more rows than `most_rows`.
inline Batch sample_of(const Batch& data, Index most_rows, std::vector<Index>& storage) {
  if (data.rows.count <= most_rows) return data;
  storage.resize(most_rows);
  return draw_batch(data, {0, Purpose::rows}, storage);
}

}  // namespace rsg
