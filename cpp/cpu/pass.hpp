// One pass of a batch through a network: what its stages share.
#pragma once

#include <type_traits>

#include "cpu/crew.hpp"
#include "cpu/workspace.hpp"
#include "train/backend.hpp"

namespace rsg::cpu {

template <class T>
struct Pass {
  const Architecture& architecture;
  const Parameters& parameters;
  const Kernels<T>& kernels;
  Workspace<T>& work;
  Crew& crew;
  const Masks& masks;
  RowSet rows;     // of the caller's arrays
  Index position;  // of the first of them in their batch

  [[nodiscard]] Index thread_limit() const { return std::ssize(work.scratch); }

  [[nodiscard]] Index weights_in_use(Index l) const {
    return work.levels[l].count * work.levels[l + 1].count;
  }

  // Layer l's rows for these inputs in use, in `source`: the weights, or a gradient.
  template <class Source>
  [[nodiscard]] RSG_INLINE auto rows_of(Source& source, Index l, Range inputs) const {
    using Byte = std::conditional_t<std::is_const_v<Source>, const std::byte, std::byte>;
    const Level<T>& level = work.levels[l];
    auto* const base = reinterpret_cast<Byte*>(source.template layer<T>(l));
    const Index stride = source.stride(l) * bytes_of<T>;
    // The row after the last input's holds the biases, which no mask drops.
    if (level.packed && inputs.first < level.width) {
      return Picked<Byte>{base, stride, level.list + inputs.first, inputs.size()};
    }
    return Picked<Byte>{base + inputs.first * stride, stride, nullptr, inputs.size()};
  }

  // Stands for the biases wherever a range of layer l's inputs is wanted.
  [[nodiscard]] Range bias_row(Index l) const {
    return {work.levels[l].width, work.levels[l].width + 1};
  }

  // A block of the sub-network in `source`: in place if nothing is dropped, or else gathered.
  [[nodiscard]] RSG_INLINE Block<const T> block_of(const Parameters& source, Index l, Range inputs,
                                                   Range outputs, Block<T> scratch) const {
    const Picked<const std::byte> from = rows_of(source, l, inputs);
    const Level<T>& above = work.levels[l + 1];
    const Index stride = source.stride(l);
    if (from.list == nullptr && !above.packed) {
      return {reinterpret_cast<const T*>(from.base) + outputs.first, stride};
    }
    const auto gather = std::is_same_v<T, float> ? kernels.gather_float : kernels.gather_double;
    gather(from, stride, above.columns(outputs), scratch);
    return scratch;
  }

  // The memory of a block of weights, unless the layer is small enough to be in the cache anyway.
  [[nodiscard]] RSG_INLINE Lookahead weights_ahead(Index l, Range inputs, Range outputs) const {
    if (work.levels[l].width * parameters.stride(l) * bytes_of<T> < prefetch_bytes) return {};
    const Columns columns = work.levels[l + 1].columns(outputs);
    Picked<const std::byte> from = rows_of(parameters, l, inputs);
    from.base += columns.first * bytes_of<T>;
    return {from, (columns.end - columns.first) * bytes_of<T>};
  }

  // Zeroes the units that masks for each example drop.
  RSG_INLINE void drop(const Level<T>& level, Range examples, Range units) const {
    if (!level.per_row) return;
    kernels.drop(level.values.at(examples.first, units.first), {examples.size(), units.size()},
                 level.bits.at(examples.first, 0), units.first);
  }
};

}  // namespace rsg::cpu
