// Transposing a block, a square of registers at a time.
#pragma once

#include "cpu/kernels.hpp"
#include "cpu/simd/vector.hpp"

namespace rsg::cpu {

template <class V>
class Transposer {
  using T = typename V::Scalar;
  static constexpr int lanes = V::lanes;
  static constexpr int group = 16 / sizeof(T);  // shuffles within 16 bytes are the cheap ones

 public:
  // Writes whole squares, so `to` needs its rows as well as its columns padded to a vector.
  static void transpose(Block<const T> from, Shape shape, Block<T> to) {
    for (Index row = 0; row < shape.rows; row += lanes) {
      const Index height = smaller(lanes, shape.rows - row);
      T* target = to.data + row;
      for (Index column = 0; column < shape.columns; column += lanes) {
        const T* source = from.row(row) + column;
        V square[lanes];
        if (height == lanes) {
#pragma GCC unroll 16
          for (int r = 0; r < lanes; ++r, advance<V>(source, from.stride))
            square[r] = V::load(source);
        } else {
#pragma GCC unroll 16
          for (int r = 0; r < lanes; ++r)
            square[r] = r < height ? V::load(source + r * from.stride) : V(0);
        }
        if constexpr (group == 4) exchange<Zip, 2>(square);
        exchange<Zip, 1>(square);
        swap_groups<group>(square);
#pragma GCC unroll 16
        for (int r = 0; r < lanes; ++r, advance<V>(target, to.stride)) square[r].store(target);
      }
    }
  }

 private:
  // Interleaves the lower (Half = 0) or upper halves of each group of two vectors.
  template <int Distance, int Half>
  struct Zip {
    static constexpr int source(int lane) {
      return lane / group * group + Half * group / 2 + lane % group / 2 + lane % 2 * lanes;
    }
  };

  // Takes the even (Half = 0) or odd runs of Distance lanes, from two vectors in turn.
  template <int Distance, int Half>
  struct Runs {
    static constexpr int source(int lane) {
      return (lane & ~Distance) + Half * Distance + ((lane & Distance) != 0 ? lanes : 0);
    }
  };

  // Shuffles each pair of rows that are Distance apart.
  template <template <int, int> class Order, int Distance>
  RSG_INLINE static void exchange(V (&square)[lanes]) {
#pragma GCC unroll 16
    for (int r = 0; r < lanes; ++r) {
      if ((r & Distance) != 0) continue;
      const V a = square[r];
      const V b = square[r | Distance];
      square[r] = V::template shuffle<Order<Distance, 0>>(a, b, typename V::EachLane{});
      square[r | Distance] = V::template shuffle<Order<Distance, 1>>(a, b, typename V::EachLane{});
    }
  }

  template <int Distance>
  RSG_INLINE static void swap_groups(V (&square)[lanes]) {
    if constexpr (Distance < lanes) {
      exchange<Runs, Distance>(square);
      swap_groups<2 * Distance>(square);
    }
  }
};

}  // namespace rsg::cpu
