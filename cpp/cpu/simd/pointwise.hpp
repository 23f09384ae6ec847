// Activations, their slopes, and sums, over a block.
#pragma once

#include "cpu/kernels.hpp"
#include "cpu/simd/bundle.hpp"
#include "cpu/simd/functions.hpp"

namespace rsg::cpu {

// Replaces each element of `block` by f(it, the same element of `other`), a few rows at once.
template <class V, class F, class T = typename V::Scalar>
RSG_INLINE void map_block(Block<T> block, Block<const T> other, Shape shape, F f) {
  for_each_row_group<V>(shape.rows, [=]<int Rows>(Index row) RSG_LAMBDA {
    using B = Bundle<V, Rows>;
    const Block<T> own = block.at(row, 0);
    const Block<const T> beside = other.at(row, 0);
    for (Index column = 0; column < shape.columns; column += V::lanes) {
      const B result =
          f(B::each([&](int r) RSG_LAMBDA { return V::load(own.row(r) + column); }),
            B::each([&](int r) RSG_LAMBDA { return V::load(beside.row(r) + column); }));
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) result.parts[r].store(own.row(r) + column);
    }
  });
}

template <class V, class Activation, class T = typename V::Scalar>
void activate(Block<T> z, Shape shape, T scale) {
  map_block<V>(z, Block<const T>(z), shape, [=]<class B>(B sum, B) RSG_LAMBDA {
    return fma(B(scale), Activation::value(sum), nan_unless_finite(sum));
  });
}

template <class V, class Activation, class T = typename V::Scalar>
void pass_back(Block<T> h, Block<const T> errors, Shape shape, T scale) {
  if (scale == 1) {
    map_block<V>(h, errors, shape, []<class B>(B value, B error) RSG_LAMBDA {
      return error * Activation::slope(value);
    });
  } else {
    map_block<V>(h, errors, shape, [=]<class B>(B value, B error) RSG_LAMBDA {
      return error * (B(scale) * Activation::slope(value / B(scale)));
    });
  }
}

// Each row of a group has a sum of its own, so that additions do not wait for each other.
template <class V, class T = typename V::Scalar>
void sum_rows(Block<const T> from, Shape shape, T* to) {
  for (Index column = 0; column < shape.columns; column += V::lanes) {
    Bundle<V, row_group> sums(0);
    const T* next = from.data + column;
    for_each_row_group<V>(shape.rows, [&]<int Rows>(Index) RSG_LAMBDA {
      for (int r = 0; r < Rows; ++r, advance<V>(next, from.stride)) {
        sums.parts[r] = sums.parts[r] + V::load(next);
      }
    });
    V total(0);
    for (const V& part : sums.parts) total = total + part;
    total.store(to + column);
  }
}

}  // namespace rsg::cpu
