#pragma once

#include <span>
#include <vector>

#include "base/shuffle.hpp"
#include "data/batch.hpp"
#include "train/options.hpp"

namespace rsg {

// As many rows of `data` as `storage` holds, drawn with replacement.
inline Batch draw_batch(const Batch& data, const Stream& stream, std::span<Index> storage) {
  const Index count = std::ssize(storage);
  const RowSet rows = data.rows;
  for_each_draw(stream, 0, count,
                [&](Index e, std::uint64_t draw) { storage[e] = rows[below(draw, rows.count)]; });
  return {data.examples, {storage.data(), count}, data.mean_weight};
}

struct InPass {
  Index pass, position;
};

// Shuffled passes over `count` rows lie end to end, so every batch is full. This is where example
// `e` of step number `iteration` falls.
RSG_INLINE InPass in_pass(Index iteration, Index batch_size, Index e, Index count) {
  __extension__ using Wide = __int128;
  const Wide before = Wide{iteration - 1} * batch_size + e;
  return {static_cast<Index>((before / count) & most_iterations),
          static_cast<Index>(before % count)};
}

// One example of `batch_of_step`, as a position among `count` rows.
RSG_INLINE Index position_in_step(Sampling sampling, std::uint64_t seed, Index iteration,
                                  Index batch_size, Index e, Index count) {
  if (sampling == Sampling::iid) {
    const Pair drawn =
        Stream{seed, Purpose::rows, iteration}.pair(static_cast<std::uint32_t>(e / 2));
    return below(e % 2 == 0 ? drawn.first : drawn.second, count);
  }
  const InPass place = in_pass(iteration, batch_size, e, count);
  return Shuffle(seed, place.pass, count)[place.position];
}

// The rows of step number `iteration`.
inline Batch batch_of_step(const Batch& data, Sampling sampling, std::uint64_t seed,
                           Index iteration, std::span<Index> storage) {
  if (sampling == Sampling::iid) return draw_batch(data, {seed, Purpose::rows, iteration}, storage);
  const Index count = data.rows.count;
  auto [pass, position] = in_pass(iteration, std::ssize(storage), 0, count);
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
