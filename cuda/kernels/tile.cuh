// One square tile of a product, by one block, on gathered rows and columns.
//
// A step's products are small, so what counts is having enough blocks, and few waits for memory in
// each. So the tile shrinks and the block does not: every thread has 4 x 4 sums, and the threads
// that a small tile leaves over take other slices of the depth. A chunk of the depth is 8 loads a
// thread from each side, which are in flight while the chunk before is multiplied.
//
// The order of a sum depends on the tile's edge, and on nothing else.
#pragma once

#include "cuda/kernels/run.cuh"

namespace rsg::cuda {

// Which way a side of a product is stored: the sum runs along its rows, or down its columns.
enum class Depth : std::uint8_t { along, down };

template <class T, int Edge>
class Tile {
  static constexpr int loads = 8;
  static constexpr int chunk = loads * block_threads / Edge;
  static constexpr int side = Edge / 4;  // in threads
  static constexpr int slices = block_threads / (side * side);

  struct alignas(16) Four {
    T at[4];
  };
  using Panel = Four[chunk][side + 1];  // the extra one spreads a column over the banks

 public:
  union Shared {
    Panel panels[2];
    Four sums[slices][Edge][side];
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

  // Adds a product. `left` is taken to have one more column, full of `beyond`.
  template <Depth Left, Depth Right>
  RSG_DEVICE void add(const View<T>& left, const View<T>& right, T beyond = 0) {
    const int depth = Left == Depth::along ? left.columns.count : left.rows.count;
    auto& panels = shared_memory<Shared>().panels;
    T lefts[loads];
    T rights[loads];
    fetch<Left>(left, row_, 0, beyond, lefts);
    fetch<Right>(right, column_, 0, 0, rights);
    for (int first = 0; first < depth; first += chunk) {
      put<Left>(lefts, panels[0]);
      put<Right>(rights, panels[1]);
      __syncthreads();
      if (first + chunk < depth) {
        fetch<Left>(left, row_, first + chunk, beyond, lefts);
        fetch<Right>(right, column_, first + chunk, 0, rights);
      }
      multiply(panels[0], panels[1], depth - first);
      __syncthreads();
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

  // Neighbouring threads read neighbouring columns of the view, and zero outside it.
  template <Depth Way>
  RSG_DEVICE static void fetch(const View<T>& view, int line, int depth, T beyond,
                               T (&to)[loads]) {
    constexpr int width = Way == Depth::along ? chunk : Edge;
    const int row = (Way == Depth::along ? line : depth) + thread() / width;
    const int column = (Way == Depth::along ? depth : line) + thread() % width;
    const bool inside = column < view.columns.count;
    const T* from = view.data + (inside ? view.columns[column] : 0);
    const T outside = column == view.columns.count ? beyond : 0;
    int places[loads];
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      const int r = row + i * (block_threads / width);
      places[i] = r < view.rows.count ? view.rows[r] : -1;
    }
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      to[i] = places[i] < 0 ? 0 : outside;
      if (places[i] >= 0 && inside) to[i] = from[Index{places[i]} * view.stride];
    }
  }

  template <Depth Way>
  RSG_DEVICE static void put(const T (&from)[loads], Panel& panel) {
    constexpr int width = Way == Depth::along ? chunk : Edge;
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      const int row = thread() / width + i * (block_threads / width);
      const int line = Way == Depth::along ? row : thread() % width;
      panel[Way == Depth::along ? thread() % width : row][line / 4].at[line % 4] = from[i];
    }
  }

  RSG_DEVICE void multiply(const Panel& left, const Panel& right, int depth) {
    for (int first = 0; first < chunk && first < depth; first += 4 * slices) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Four a = left[first + i * slices + slice()][own_row()];
        const Four b = right[first + i * slices + slice()][own_column()];
#pragma unroll
        for (int r = 0; r < 4; ++r) {
#pragma unroll
          for (int c = 0; c < 4; ++c) sums_[r].at[c] = std::fma(a.at[r], b.at[c], sums_[r].at[c]);
        }
      }
    }
  }

  int row_, column_;
  Four sums_[4] = {};
};

}  // namespace rsg::cuda
