// One square tile of a product, by one block, on gathered rows and columns.
//
// A step's products are small, so what counts is having enough blocks, and few waits for memory in
// each. So the tile shrinks and the block does not: every thread has 4 x 4 sums, and the threads
// that a small tile leaves over take other slices of the depth. A chunk of the depth is 8 loads a
// thread from each side, which are in flight while the chunk before is multiplied.
//
// The order of a sum depends on the tile's edge, and on nothing else.
#pragma once

#include "cuda/kernels/panel.cuh"

namespace rsg::cuda {

template <class T, int Edge>
class Tile {
  static constexpr int chunk = Panel<T, Edge>::depth;
  static constexpr int side = Edge / 4;  // in threads
  static constexpr int slices = block_threads / (side * side);

 public:
  union Shared {
    Panel<T, Edge> panels[2];
    Four<T> sums[slices][Edge][side];
  };

  // Tile number `number` of a result with this many columns.
  RSG_DEVICE Tile(Index number, int columns) {
    const auto across = static_cast<unsigned>(columns + Edge - 1) / Edge;
    row_ = static_cast<int>(static_cast<unsigned>(number) / across * Edge);
    column_ = static_cast<int>(static_cast<unsigned>(number) % across * Edge);
  }

  RSG_DEVICE static Index count(int rows, int columns) {
    return Index{(rows + Edge - 1) / Edge} * ((columns + Edge - 1) / Edge);
  }

  // Adds a product, whose sides are loaders of panel.cuh.
  template <class Left, class Right>
  RSG_DEVICE void add(Left left, Right right) {
    const int depth = left.depth();
    auto& panels = shared_memory<Shared>().panels;
#pragma unroll 1
    for (int first = 0; first < depth + chunk; first += chunk) {
      if (first < depth) {
        left.fetch(row_, first);
        right.fetch(column_, first);
      }
      if (first > 0) {
        multiply(panels[0], panels[1], depth - (first - chunk));
        __syncthreads();
      }
      if (first < depth) {
        left.trim(row_, first);
        left.put(panels[0]);
        right.put(panels[1]);
        __syncthreads();
      }
    }
  }

  // Hands each sum inside the result to `end.write`, with what `end.read` gave for its place. A few
  // reads come before their writes, so that they wait for memory together.
  template <class End>
  RSG_DEVICE void finish(int rows, int columns, const End& end) {
    auto& sums = shared_memory<Shared>().sums;
#pragma unroll
    for (int r = 0; r < 4; ++r) sums[slice()][4 * own_row() + r][own_column()] = sums_[r];
    __syncthreads();
    constexpr int apart = block_threads / Edge;
    constexpr int together = Edge / apart < 4 ? Edge / apart : 4;
    const int c = thread() % Edge;
    for (int r = thread() / Edge; r < Edge && column_ + c < columns; r += together * apart) {
      typename End::Read read[together] = {};
#pragma unroll
      for (int i = 0; i < together; ++i) {
        if (row_ + r + i * apart < rows) read[i] = end.read(row_ + r + i * apart, column_ + c);
      }
#pragma unroll
      for (int i = 0; i < together; ++i) {
        T sum = 0;
#pragma unroll
        for (int s = 0; s < slices; ++s) sum += sums[s][r + i * apart][c / 4].at[c % 4];
        if (row_ + r + i * apart < rows) end.write(read[i], sum);
      }
    }
    __syncthreads();
  }

 private:
  RSG_DEVICE static int slice() { return thread() / (side * side); }
  RSG_DEVICE static int own_row() { return thread() / side % side; }
  RSG_DEVICE static int own_column() { return thread() % side; }

  RSG_DEVICE void multiply(const Panel<T, Edge>& left, const Panel<T, Edge>& right, int depth) {
#pragma unroll 1
    for (int first = 0; first < chunk && first < depth; first += 4 * slices) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Four<T> a = left.at[first + i * slices + slice()][own_row()];
        const Four<T> b = right.at[first + i * slices + slice()][own_column()];
#pragma unroll
        for (int r = 0; r < 4; ++r) {
#pragma unroll
          for (int c = 0; c < 4; ++c) sums_[r].at[c] = std::fma(a.at[r], b.at[c], sums_[r].at[c]);
        }
      }
    }
  }

  int row_, column_;
  Four<T> sums_[4] = {};
};

}  // namespace rsg::cuda
