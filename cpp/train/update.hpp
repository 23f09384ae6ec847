// What a step does to one kept weight, for any number type V.
#pragma once

#include "model/portable.hpp"

namespace rsg {

struct Sgd {
  template <class V>
  RSG_INLINE static V moved(V weight, V gradient, V rate) {
    return fma(-rate, gradient, weight);
  }
};

// The projection on the box [-limit, limit].
template <class V>
RSG_INLINE V project(V weight, V limit) {
  return clamp(weight, -limit, limit);
}

}  // namespace rsg
