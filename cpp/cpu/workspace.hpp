// All the memory that a pass needs, allocated once.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/kernels.hpp"
#include "cpu/tuning.hpp"
#include "model/buffer.hpp"
#include "model/parameters.hpp"

namespace rsg::cpu {

// The units between two layers, as the current pass sees them. Level 0 is the input.
template <class T>
struct Level {
  // A row for each example and a column for each unit in use. The forward pass leaves the units'
  // values here, and the backward pass replaces them by their errors.
  Block<T> values;
  Block<std::uint64_t> bits;  // which units are kept: one row, or a row for each example
  Index* list;                // the kept units, under a batch mask
  Index width;

  Index count = 0;       // units in use
  bool packed = false;   // a batch mask: only the units in `list` exist
  bool per_row = false;  // a mask for each example: dropped units hold zero
  T scale = 1;           // no mask: values are multiplied by the keep rate

  // Where these units in use lie among all the units.
  [[nodiscard]] Columns columns(Range range) const {
    if (!packed || range.size() == 0) return {nullptr, range.first, range.end};
    return {bits.data, list[range.first], list[range.end - 1] + 1};
  }
};

// One thread's own blocks.
template <class T>
struct Scratch {
  Block<T> weights;  // gathered weights, and later their gradient
  Block<T> turned;   // the same weights, transposed
  Block<T> errors;   // the errors of a block of inputs, for all examples
  T* biases;
};

template <class T>
class Workspace {
 public:
  Workspace() = default;

  Workspace(const Architecture& architecture, Index most_rows, Index most_threads)
      : rows(most_rows), levels(architecture.depth() + 1), scratch(most_threads) {
    lay_out(architecture);  // with no memory yet, this only measures
    memory_ = Buffer(used_);
    lay_out(architecture);
  }

  Index rows = 0;
  std::vector<Level<T>> levels;
  std::vector<Scratch<T>> scratch;
  Block<const T> zeros{};  // as many rows as needed, and as wide as any block
  Block<T> targets{};
  T* factors = nullptr;  // each example's share of the loss
  T* losses = nullptr;
  Index* drawn = nullptr;  // the rows of a drawn batch

 private:
  void lay_out(const Architecture& architecture) {
    used_ = 0;
    const Index mask_rows = architecture.mask_per == MaskPer::sample ? rows : 1;
    Index most_inputs = 0;
    Index most_outputs = 0;
    for (Index l = 0; l <= architecture.depth(); ++l) {
      const bool last = l == architecture.depth();
      const Index width = last ? architecture.outputs() : architecture.layers[l].inputs;
      const Index words = divide_up(width, bits_per_word);
      const bool listed = !last && architecture.mask_per == MaskPer::batch;
      levels[l] = {block(rows, width),
                   {take<std::uint64_t>(mask_rows * words), words},
                   take<Index>(listed ? width : 0),
                   width};
      if (!last) most_inputs = std::max(most_inputs, width);
      if (l > 0) most_outputs = std::max(most_outputs, width);
    }
    targets = block(rows, architecture.outputs());
    factors = take<T>(rows);
    losses = take<T>(rows);
    drawn = take<Index>(rows);

    const Index inputs = std::min(most_inputs, std::max(forward_inputs, backward_inputs));
    const Index outputs = std::min(most_outputs, std::max(forward_outputs, backward_outputs));
    const Index few_inputs = std::min(most_inputs, backward_inputs);
    zeros = {take<T>(std::max(outputs, few_inputs)), 0};
    for (Scratch<T>& own : scratch) {
      // Gathering writes, and updating reads, up to a vector past the last column.
      own = {block(round_up(inputs, column_grain), outputs + column_grain),
             block(round_up(outputs, column_grain), few_inputs), block(rows, few_inputs),
             take<T>(outputs + column_grain)};
    }
  }

  template <class Element>
  Element* take(Index count) {
    auto* const base = memory_.as<std::byte>();
    auto* const taken = base != nullptr ? reinterpret_cast<Element*>(base + used_) : nullptr;
    used_ += round_up(count * bytes_of<Element>, cache_line);
    return taken;
  }

  Block<T> block(Index height, Index width) {
    const Index stride = padded_stride(width, bytes_of<T>);
    return {take<T>(height * stride), stride};
  }

  Buffer memory_;
  Index used_ = 0;
};

}  // namespace rsg::cpu
