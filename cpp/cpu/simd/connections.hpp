// Products under a mask for each weight of each example (DropConnect).
//
// No two examples share a matrix, so there is no tile to keep in registers. Drawing a weight's bit
// costs several times what is done with it here.
#pragma once

#include "cpu/simd/columns.hpp"

namespace rsg::cpu {

// `Vectors` vectors of one row of the product, side by side so that no sum waits for another.
template <class V, int Vectors, class T = typename V::Scalar>
RSG_INLINE void connected_strip(const Product<T>& product, Connections connections, Index row,
                                Index column) {
  const bool transposed = product.left_transposed;
  const T* left = transposed ? product.left.data + row : product.left.row(row);
  const Index left_step = transposed ? product.left.stride : 1;
  const Index bit_step = transposed ? connections.per_example : connections.per_input;
  Index bit = connections.first + column +
              row * (transposed ? connections.per_input : connections.per_example);
  V sums[Vectors];
  for (int v = 0; v < Vectors; ++v)
    sums[v] = V::load(product.start.row(row) + column + v * V::lanes);
  for (Index k = 0; k < product.depth; ++k, bit += bit_step) {
    const V factor(left[k * left_step]);
    const T* right = product.right.row(k) + column;
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const auto kept = V::mask(lane_bits<V>(connections.bits, bit + v * V::lanes));
      sums[v].add_product(factor, select(kept, V::load(right + v * V::lanes), V(0)));
    }
  }
  for (int v = 0; v < Vectors; ++v) sums[v].store(product.out.row(row) + column + v * V::lanes);
}

template <class V, class T = typename V::Scalar>
void multiply_connected(const Product<T>& product, Connections connections) {
  for (Index row = 0; row < product.shape.rows; ++row) {
    for_each_row_group<V>(
        divide_up(product.shape.columns, V::lanes), [&]<int Vectors>(Index vector) RSG_LAMBDA {
          connected_strip<V, Vectors>(product, connections, row, vector * V::lanes);
        });
  }
}

template <class V, class T = typename V::Scalar>
void pass_down_connected(Block<const T> errors, Block<const T> weights, Index outputs,
                         Connections connections, Shape shape, Block<T> to) {
  for (Index example = 0; example < shape.rows; ++example) {
    for (Index input = 0; input < shape.columns; ++input) {
      const Index bit =
          connections.first + example * connections.per_example + input * connections.per_input;
      V sum(0);
      for (Index column = 0; column < outputs; column += V::lanes) {
        const auto kept = V::mask(lane_bits<V>(connections.bits, bit + column) &
                                  V::first_lanes(outputs - column));
        sum.add_product(select(kept, V::load(errors.row(example) + column), V(0)),
                        V::load(weights.row(input) + column));
      }
      to.row(example)[input] = sum.sum();
    }
  }
}

}  // namespace rsg::cpu
