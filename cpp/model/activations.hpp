// The activations, written once for any number type V: a CPU vector or a device's scalar.
//
// `slope` takes the unit's value, not its input, so that a pass stores one number a unit. `bend` is
// the derivative of `slope` by that value. Initial weights are uniform with variance
// 2 gain^2 / (inputs + outputs); `resting` is a unit's mean value at those weights, where that does
// not depend on the data.
#pragma once

#include <numbers>

#include "base/portable.hpp"

namespace rsg {

struct Sigmoid {
  static constexpr const char* name = "sigmoid";
  static constexpr double gain = 4;
  static constexpr double resting = 0.5;
  template <class V>
  RSG_INLINE static V value(V z) {
    return V(1) / (V(1) + exp(-z));
  }
  template <class V>
  RSG_INLINE static V slope(V h) {
    return h * (V(1) - h);
  }
  template <class V>
  RSG_INLINE static V bend(V h) {
    return V(1) - V(2) * h;
  }
};

struct Tanh {
  static constexpr const char* name = "tanh";
  static constexpr double gain = 1;
  static constexpr double resting = 0;
  template <class V>
  RSG_INLINE static V value(V z) {
    return tanh(z);
  }
  template <class V>
  RSG_INLINE static V slope(V h) {
    return (V(1) - h) * (V(1) + h);
  }
  template <class V>
  RSG_INLINE static V bend(V h) {
    return V(-2) * h;
  }
};

struct PiecewiseLinear {
  template <class V>
  RSG_INLINE static V bend(V /*h*/) {
    return V(0);
  }
};

struct Relu : PiecewiseLinear {
  static constexpr const char* name = "relu";
  static constexpr double gain = std::numbers::sqrt2;
  static constexpr double resting = 0;
  template <class V>
  RSG_INLINE static V value(V z) {
    return select(z < V(0), V(0), z);
  }
  template <class V>
  RSG_INLINE static V slope(V h) {
    return select(V(0) < h, V(1), V(0));
  }
};

struct LeakyRelu : PiecewiseLinear {
  static constexpr const char* name = "leaky_relu";
  static constexpr double gain = Relu::gain;
  static constexpr double resting = 0;
  static constexpr double leak = 0.01;
  template <class V>
  RSG_INLINE static V value(V z) {
    return select(z < V(0), V(leak) * z, z);
  }
  template <class V>
  RSG_INLINE static V slope(V h) {
    return select(V(0) < h, V(1), V(leak));
  }
};

struct Linear : PiecewiseLinear {
  static constexpr const char* name = "linear";
  static constexpr double gain = 1;
  static constexpr double resting = 0;
  template <class V>
  RSG_INLINE static V value(V z) {
    return z;
  }
  template <class V>
  RSG_INLINE static V slope(V /*h*/) {
    return V(1);
  }
};

using Activations = TypeList<Sigmoid, Tanh, Relu, LeakyRelu, Linear>;

}  // namespace rsg
