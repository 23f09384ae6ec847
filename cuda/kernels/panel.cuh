// A chunk of one side of a tile's product: from memory to registers, and later to shared memory.
//
// A line is a row of the result on the left, and a column on the right. Past the end of its view, a
// loader repeats the last row or column, which costs less than a condition on each load. Lines that
// are not there are never written, and `trim` on the left zeroes what is past the depth.
#pragma once

#include "cuda/kernels/run.cuh"

namespace rsg::cuda {

constexpr int panel_loads = 8;  // for each thread

template <class T, int Edge>
struct Panel {
  static constexpr int depth = panel_loads * block_threads / Edge;
  Four<T> at[depth][Edge / 4 + 1];  // the extra one spreads a line over the banks
};

// Which way a side is stored: the sum runs along its rows, or down its columns.
enum class Depth : std::uint8_t { along, down };

// For any view. Neighbouring threads read neighbouring columns.
template <class T, int Edge, Depth Way>
class Gathered {
  static constexpr bool along = Way == Depth::along;
  static constexpr int width = along ? Panel<T, Edge>::depth : Edge;
  static constexpr int apart = block_threads / width;

 public:
  RSG_DEVICE explicit Gathered(const View<T>& view) : view_(view) {}

  [[nodiscard]] RSG_DEVICE int depth() const { return (along ? view_.columns : view_.rows).count; }

  RSG_DEVICE void fetch(int line, int first) {
    const int row = (along ? line : first) + thread() / width;
    const int column = (along ? first : line) + thread() % width;
    const T* from = view_.data + view_.columns[at_most(column, view_.columns.count - 1)];
    int places[panel_loads];
#pragma unroll
    for (int i = 0; i < panel_loads; ++i)
      places[i] = view_.rows[at_most(row + i * apart, view_.rows.count - 1)];
#pragma unroll
    for (int i = 0; i < panel_loads; ++i) values_[i] = *stepped(from, places[i], view_.stride);
  }

  RSG_DEVICE void trim(int /*line*/, int first) {
#pragma unroll
    for (int i = 0; i < panel_loads; ++i) {
      if (first + depth_of(i) >= depth()) values_[i] = 0;
    }
  }

  RSG_DEVICE void put(Panel<T, Edge>& panel) const {
#pragma unroll
    for (int i = 0; i < panel_loads; ++i) {
      const int line = along ? thread() / width + i * apart : thread() % width;
      reinterpret_cast<T*>(panel.at[depth_of(i)])[line] = values_[i];
    }
  }

 private:
  RSG_DEVICE static int depth_of(int i) {
    return along ? thread() % width : thread() / width + i * apart;
  }

  View<T> view_;
  T values_[panel_loads] = {};
};

// For a level's values or errors, summed over the examples. It takes four units at a time.
template <class T, int Edge>
class OverExamples {
  static constexpr int width = Edge / 4;
  static constexpr int apart = block_threads / width;

 public:
  // On the left, it has more units that are all `beyond`.
  RSG_DEVICE explicit OverExamples(const View<T>& view, T beyond = 0)
      : view_(view), beyond_(beyond) {}

  [[nodiscard]] RSG_DEVICE int depth() const { return view_.rows.count; }

  RSG_DEVICE void fetch(int line, int first) {
    const T* from = view_.data + at_most(line + 4 * (thread() % width), view_.stride - 4);
#pragma unroll
    for (int i = 0; i < panel_loads / 4; ++i)
      values_[i] = four_at(stepped(from, at_most(first + depth_of(i), depth() - 1), view_.stride));
  }

  RSG_DEVICE void trim(int line, int first) {
#pragma unroll
    for (int i = 0; i < panel_loads; ++i) {
      T& value = values_[i / 4].at[i % 4];
      if (line + 4 * (thread() % width) + i % 4 >= view_.columns.count) value = beyond_;
      if (first + depth_of(i / 4) >= depth()) value = 0;
    }
  }

  RSG_DEVICE void put(Panel<T, Edge>& panel) const {
#pragma unroll
    for (int i = 0; i < panel_loads / 4; ++i) panel.at[depth_of(i)][thread() % width] = values_[i];
  }

 private:
  RSG_DEVICE static int depth_of(int i) { return thread() / width + i * apart; }

  View<T> view_;
  T beyond_;
  Four<T> values_[panel_loads / 4] = {};
};

}  // namespace rsg::cuda
