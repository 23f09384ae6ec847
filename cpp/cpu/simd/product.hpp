// The matrix product that serves the forward pass, the backward pass and the weights' gradient.
//
// A tile keeps Rows x Vectors sums in registers. For each step in depth it loads Vectors vectors of
// the right operand and broadcasts Rows numbers of the left, so neither operand is packed. On AVX2
// the main tile is 6 x 2: 12 sums, 2 loads and a broadcast fill 15 of 16 registers, and 12
// multiply-adds take 6 cycles on two ports, which hides both their 4-cycle latency and the 8 loads.
// Edges use smaller tiles of the same template, so that no row is padded.
#pragma once

#include "cpu/kernels.hpp"
#include "cpu/simd/vector.hpp"

namespace rsg::cpu {

constexpr int unrolled = 4;  // steps in depth that make a round of a tile's loop

// Deals out a product's lookahead to its tiles: each gets a piece of a row, or a few rows in turn,
// and creeps through them as it goes. Asking for many lines at once, between tiles, stalls the core
// for about as long as the misses would have.
template <class V>
class Prefetcher {
 public:
  struct Share {
    const std::byte* address;
    Index step;
  };

  // Vectors as wide as a line leave a product fewer tiles than it has rows to fetch, and few steps.
  static constexpr bool wide = V::Isa::bytes >= cache_line;
  static constexpr int spacing = wide ? 1 : unrolled;  // steps in depth for each fetch

  Prefetcher(const Lookahead& ahead, Index tiles, Index rounds) : ahead_(ahead), rounds_(rounds) {
    const Index rows = ahead.rows.count;
    if (rows == 0 || rounds == 0) {
      row_ = rows;
      return;
    }
    constexpr Index fetches = unrolled / spacing;  // in a round
    const Index bytes = ahead.bytes + cache_line / 2;
    const Index whole_rows = rounds * fetches * cache_line / bytes;  // that a tile has time for
    if (tiles >= rows) {
      pieces_ = tiles / rows;
    } else if (wide && whole_rows > 1) {
      rounds_ = divide_up(rounds, smaller(whole_rows, divide_up(rows, tiles)));
    }
    step_ = smaller(cache_line, divide_up(bytes, pieces_ * rounds_ * fetches));
    piece_bytes_ = step_ * rounds_ * fetches;
  }

  // How many of a tile's remaining rounds a share lasts.
  [[nodiscard]] RSG_INLINE Index lasts(Index rounds) const {
    return wide ? smaller(rounds, rounds_) : rounds;
  }

  // When nothing is left, a tile fetches `otherwise`.
  RSG_INLINE Share next(Share otherwise) {
    if (row_ == ahead_.rows.count) return otherwise;
    const Share share{ahead_.rows.row(row_) + piece_ * piece_bytes_, step_};
    if (++piece_ == pieces_) {
      piece_ = 0;
      ++row_;
    }
    return share;
  }

 private:
  const Lookahead& ahead_;
  Index rounds_;
  Index row_ = 0;
  Index piece_ = 0;
  Index pieces_ = 1;
  Index piece_bytes_ = 0;
  Index step_ = 0;
};

template <class V, bool Transposed>
class Multiplier {
  using T = typename V::Scalar;

 public:
  // Blocks are sized for the right operand's panel to stay in the first cache while the left
  // operand streams past it from the second.
  static void multiply(const Product<T>& product, const Lookahead& ahead) {
    constexpr Index depth_block = Transposed ? 128 : 256;
    constexpr Index row_block = 144;
    const Index rows = product.shape.rows;
    const Index vectors = divide_up(product.shape.columns, V::lanes);
    if (rows == 0 || vectors == 0) return;
    const Index depth_step = even_step<depth_block>(product.depth);
    const Index row_step = even_step<row_block>(rows);
    constexpr int main = V::Isa::tile_vectors;
    // A lone last vector joins the panel before it.
    const Index panels = vectors == 1 ? 1 : divide_up(vectors - 1, main);
    Prefetcher<V> prefetcher(ahead, divide_up(rows, tallest(main)) * panels, depth_step / unrolled);
    Index k = 0;
    do {  // with no depth at all, the result is `start`
      for (Index row = 0; row < rows; row += row_step) {
        const Block<const T> start = k == 0 ? product.start : product.out;
        const Panel panel{smaller(depth_step, product.depth - k),
                          Transposed ? product.left.at(k, row) : product.left.at(row, k),
                          product.right.at(k, 0), start.at(row, 0), product.out.at(row, 0)};
        multiply_block(panel, smaller(row_step, rows - row), vectors, prefetcher);
      }
      k += depth_step;
    } while (k < product.depth);
  }

 private:
  struct Panel {
    Index depth;
    Block<const T> left, right, start;
    Block<T> out;
  };

  using Share = typename Prefetcher<V>::Share;
  static constexpr int spacing = Prefetcher<V>::spacing;

  // More than 8 rows would run out of address registers.
  static constexpr int most_rows = 8;
  static constexpr int most_vectors = 6;

  // Registers hold the sums, a row of the right operand and one broadcast.
  RSG_INLINE static constexpr int tallest(int vectors) {
    return static_cast<int>(smaller(most_rows, (V::Isa::registers - 1 - vectors) / vectors));
  }

  // Cuts a length into equal parts of at most Most.
  template <Index Most>
  RSG_INLINE static Index even_step(Index length) {
    return length <= Most ? length : divide_up(length, divide_up(length, Most));
  }

  static void multiply_block(Panel panel, Index rows, Index vectors, Prefetcher<V>& prefetcher) {
    // Few rows leave registers for wider tiles, and need them to hide the latency.
    int usual = V::Isa::tile_vectors;
    while (usual < most_vectors && tallest(usual + 1) >= rows) ++usual;
    while (vectors > 0) {
      // A lone last vector would have too many loads for its sums: it joins the panel before it.
      const bool last = vectors <= smaller(usual + 1, most_vectors);
      const int width = last ? static_cast<int>(vectors) : usual;
      multiply_panel<1>(width, panel, rows, prefetcher);
      panel.right.data += width * V::lanes;
      panel.out.data += width * V::lanes;
      panel.start.data += width * V::lanes;
      vectors -= width;
    }
  }

  // Tiles differ in height by at most one row, so that none is left short.
  template <int Vectors>
  RSG_INLINE static void multiply_panel(int width, const Panel& panel, Index rows,
                                        Prefetcher<V>& prefetcher) {
    if (width == Vectors) {
      constexpr int most = tallest(Vectors);
      const Index tiles = divide_up(rows, most);
      const Index height = rows >= tiles * (most - 1) ? most - 1 : rows / tiles;
      const Index taller = rows - height * tiles;
      constexpr auto heights = std::make_integer_sequence<int, most>{};
      if (taller > 0) strip_of<Vectors>(height + 1, heights)(panel, 0, taller, prefetcher);
      if (taller < tiles) {
        strip_of<Vectors>(height, heights)(panel, taller * (height + 1), tiles - taller,
                                           prefetcher);
      }
    } else if constexpr (Vectors < most_vectors) {
      multiply_panel<Vectors + 1>(width, panel, rows, prefetcher);
    }
  }

  using Strip = void (*)(const Panel&, Index, Index, Prefetcher<V>&);

  template <int Vectors, int... Lower>
  RSG_INLINE static Strip strip_of(Index height, std::integer_sequence<int, Lower...> /*heights*/) {
    static constexpr Strip strips[] = {strip<Lower + 1, Vectors>...};
    return strips[height - 1];
  }

  // `count` tiles, one below the other.
  template <int Rows, int Vectors>
  static void strip(const Panel& panel, Index row, Index count, Prefetcher<V>& prefetcher) {
    const Index across = Transposed ? 1 : panel.left.stride;
    const T* left = panel.left.data + row * across;
    const T* start = panel.start.row(row);
    T* out = panel.out.row(row);
    for (; count > 0; --count, advance<V>(left, Rows * across)) {
      V sums[Rows * Vectors];
      for_each_sum<Rows, Vectors>(start, panel.start.stride, [&](int i, const T* from) RSG_LAMBDA {
        sums[i] = V::load(from);
      });
      if constexpr (!Transposed) {  // in a large batch, the next tile's sums have left the cache
        const T* below = out + Rows * panel.out.stride;
        for_each_sum<Rows, 1>(below, panel.out.stride,
                              [](int, const T* sum) RSG_LAMBDA { __builtin_prefetch(sum); });
      }
      add_products<Rows, Vectors>(sums, panel, left, prefetcher, beside<Vectors>(panel, count));
      for_each_sum<Rows, Vectors>(out, panel.out.stride,
                                  [&](int i, T* to) RSG_LAMBDA { sums[i].store(to); });
    }
  }

  // Tiles with no weights to fetch take turns at the lines to the right of this panel.
  template <int Vectors>
  RSG_INLINE static Share beside(const Panel& panel, Index tile) {
    const Index turn = tile & (unrolled - 1);
    const T* first = panel.right.row(turn % spacing) + (Vectors + turn / spacing) * V::lanes;
    return {reinterpret_cast<const std::byte*>(first), spacing * panel.right.stride * bytes_of<T>};
  }

  // Calls `f(i, address)` for each sum of a tile, and leaves `row` below the tile.
  template <int Rows, int Vectors, class Element, class F>
  RSG_INLINE static void for_each_sum(Element*& row, Index stride, F f) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r, advance<V>(row, stride)) {
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) f(r * Vectors + v, row + v * V::lanes);
    }
  }

  template <int Rows, int Vectors>
  RSG_INLINE static void add_products(V* sums, const Panel& panel, const T* left,
                                      Prefetcher<V>& prefetcher, Share otherwise) {
    const T* right = panel.right.data;
    const Index across = Transposed ? 1 : panel.left.stride;
    const Index along = Transposed ? panel.left.stride : 1;
    const auto step = [&]() RSG_LAMBDA {
      V columns[Vectors];
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) columns[v] = V::load(right + v * V::lanes);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const V factor(left[r * across]);
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) {
          sums[r * Vectors + v].add_product(factor, columns[v]);
        }
      }
      left += along;
      right += panel.right.stride;
    };
    for (Index rounds = panel.depth / unrolled; rounds > 0; rounds -= prefetcher.lasts(rounds)) {
      Share ahead = prefetcher.next(otherwise);
      for (Index round = prefetcher.lasts(rounds); round > 0; --round) {
#pragma GCC unroll 4
        for (int i = 0; i < unrolled; ++i) {
          if (i % spacing == 0) {
            __builtin_prefetch(ahead.address, 0, 2);
            ahead.address += ahead.step;
          }
          step();
        }
      }
    }
#pragma GCC unroll 1
    for (Index k = panel.depth % unrolled; k > 0; --k) step();
  }
};

template <class V>
void multiply(const Product<typename V::Scalar>& product, const Lookahead& ahead) {
  if (product.left_transposed) {
    Multiplier<V, true>::multiply(product, ahead);
  } else {
    Multiplier<V, false>::multiply(product, ahead);
  }
}

}  // namespace rsg::cpu
