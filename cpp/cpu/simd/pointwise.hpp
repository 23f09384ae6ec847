// Activations and their slopes, over a block.
#pragma once

#include "cpu/kernels.hpp"
#include "cpu/simd/functions.hpp"

namespace rsg::cpu {

template <class V, class Activation, class T = typename V::Scalar>
void activate(Block<T> z, Shape shape, T scale) {
  for (Index row = 0; row < shape.rows; ++row) {
    for (Index column = 0; column < shape.columns; column += V::lanes) {
      T* place = z.row(row) + column;
      const V sum = V::load(place);
      fma(V(scale), Activation::value(sum), nan_unless_finite(sum)).store(place);
    }
  }
}

template <class V, class Activation, class T = typename V::Scalar>
void pass_back(Block<T> h, Block<const T> error, Shape shape, T scale) {
  const auto for_each = [&](auto slope) RSG_LAMBDA {
    for (Index row = 0; row < shape.rows; ++row) {
      for (Index column = 0; column < shape.columns; column += V::lanes) {
        T* place = h.row(row) + column;
        (V::load(error.row(row) + column) * slope(V::load(place))).store(place);
      }
    }
  };
  if (scale == 1) {
    for_each([](V value) RSG_LAMBDA { return Activation::slope(value); });
  } else {
    for_each([=](V value) RSG_LAMBDA { return V(scale) * Activation::slope(value / V(scale)); });
  }
}

}  // namespace rsg::cpu
