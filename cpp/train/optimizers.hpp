// What a step does to one kept weight, for any number type V. The optimizers have PyTorch's form.
//
// Each has `moments` numbers of state for a weight, which start at zero. `direction` updates them,
// and returns what the weight moves against.
#pragma once

#include <type_traits>

#include "base/portable.hpp"

namespace rsg {

constexpr int most_moments = 2;

// The numbers of one step of one layer.
template <class V>
struct Step {
  V rate;   // with the schedule's factor, and the correction of Adam's first moment
  V decay;  // times the weight is added to its gradient, or under AdamW to its direction
  V limit;  // of the box
  V beta1, rest1, beta2, rest2;  // each moment's share of its past, and one minus that
  V root_correction;             // of the root of Adam's second moment
  V epsilon;

  template <class Wide>
  [[nodiscard]] RSG_INLINE Step<Wide> as() const {
    return {Wide(rate),  Wide(decay), Wide(limit),           Wide(beta1),  Wide(rest1),
            Wide(beta2), Wide(rest2), Wide(root_correction), Wide(epsilon)};
  }
};

struct Sgd {
  static constexpr const char* name = "sgd";
  static constexpr int moments = 0;
  template <class V>
  RSG_INLINE static V direction(V gradient, V* /*state*/, const Step<V>& /*step*/) {
    return gradient;
  }
};

struct Momentum {
  static constexpr const char* name = "momentum";
  static constexpr int moments = 1;
  template <class V>
  RSG_INLINE static V direction(V gradient, V* state, const Step<V>& step) {
    return state[0] = fma(step.beta1, state[0], gradient);
  }
};

struct Nesterov {
  static constexpr const char* name = "nesterov";
  static constexpr int moments = 1;
  template <class V>
  RSG_INLINE static V direction(V gradient, V* state, const Step<V>& step) {
    return fma(step.beta1, Momentum::direction(gradient, state, step), gradient);
  }
};

// Kingma and Ba, "Adam: a method for stochastic optimization".
struct Adam {
  static constexpr const char* name = "adam";
  static constexpr int moments = 2;
  template <class V>
  RSG_INLINE static V direction(V gradient, V* state, const Step<V>& step) {
    state[0] = fma(step.beta1, state[0], step.rest1 * gradient);
    state[1] = fma(step.beta2, state[1], step.rest2 * gradient * gradient);
    // A square that overflows would stop the weight for good. This makes it NaN instead.
    return fma(V(0), state[1], state[0]) / fma(sqrt(state[1]), step.root_correction, step.epsilon);
  }
};

// Loshchilov and Hutter, "Decoupled weight decay regularization": the moments never see the decay.
struct AdamW : Adam {
  static constexpr const char* name = "adamw";
};

using Optimizers = TypeList<Sgd, Momentum, Nesterov, Adam, AdamW>;

template <class Optimizer>
constexpr bool decouples_decay = std::is_same_v<Optimizer, AdamW>;

// The weight before it is projected.
template <class Optimizer, class V>
RSG_INLINE V moved(V weight, V gradient, V* state, const Step<V>& step) {
  if constexpr (decouples_decay<Optimizer>) {
    return fma(-step.rate, fma(step.decay, weight, Optimizer::direction(gradient, state, step)),
               weight);
  } else {
    return fma(-step.rate, Optimizer::direction(fma(step.decay, weight, gradient), state, step),
               weight);
  }
}

// The projection on the box [-limit, limit].
template <class V>
RSG_INLINE V project(V weight, V limit) {
  return clamp(weight, -limit, limit);
}

}  // namespace rsg
