// Each output with each loss that it supports, written once for any back end.
//
// They work on a `Row`, which holds one example's logits z and targets y. A back end supplies it:
//   Row::Scalar, Row::Value   a number, and one or several of them side by side
//   width()                   the number of outputs
//   map(f), sum(f), max(f)    replace each z by f(z, y); add up f(z, y); take its largest
//                             each also takes f(z, y, p), where p is the loss's parameter there
//   position_of(v, f)         the first output whose f(z, y) is v
//   add(position, v)          add v to one z
// `predict` turns the logits into outputs. `loss` returns the example's loss, and turns the logits
// into its derivative by them. `pull_back` turns outputs into the derivative of y . outputs by the
// logits. A `separable` loss is a sum over outputs that do not meet, and uses only `map` and `sum`.
//
// The outputs' derivative by the logits is symmetric, so `pull_back` also takes a tangent forward.
// For a cotangent u and a tangent t, `second_order` replaces t by the vector whose `pull_back` is
// the derivative of u . pull_back(t) by the logits. It takes plain arrays.
#pragma once

#include <cmath>
#include <cstdint>

#include "model/activations.hpp"

namespace rsg {

// For a `Row`: f(z, y), or f(z, y, parameter()) if it takes three.
template <class F, class V, class Parameter>
RSG_INLINE V call_formula(F f, V z, V y, [[maybe_unused]] Parameter parameter) {
  if constexpr (requires { f(z, y); }) {
    return f(z, y);
  } else {
    return f(z, y, parameter());
  }
}

// The targets that an objective accepts.
enum class Targets : std::uint8_t { any, probabilities, labels, counts };

template <class Activation, Targets Accepted>
struct PointwiseOutput {
  static constexpr const char* output_name = Activation::name;
  static constexpr Targets targets = Accepted;
  static constexpr bool separable = true;

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static void predict(Row& row) {
    row.map([](V z, V) { return Activation::value(z); });
  }

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static void pull_back(Row& row) {
    row.map([](V output, V y) { return y * Activation::slope(output); });
  }

  template <class T>
  RSG_INLINE static void second_order(const T* outputs, const T* u, T* t, Index width) {
    for (Index i = 0; i < width; ++i) t[i] *= u[i] * Activation::slope_derivative(outputs[i]);
  }

  // From outputs to the squared loss's derivative by the logits.
  template <class Row, class V = typename Row::Value>
  RSG_INLINE static void squared_slope(Row& row) {
    row.map([](V output, V y) { return V(2) * (output - y) * Activation::slope(output); });
  }
};

using SigmoidOutput = PointwiseOutput<Sigmoid, Targets::probabilities>;
using LinearOutput = PointwiseOutput<Linear, Targets::any>;

struct Exp {
  static constexpr const char* name = "exp";
  // As a square, which overflows where it should. The CPU's `exp` stays finite.
  template <class V>
  RSG_INLINE static V value(V z) {
    const V root = exp(V(0.5) * z);
    return root * root;
  }
  template <class V>
  RSG_INLINE static V slope(V output) {
    return output;
  }
  template <class V>
  RSG_INLINE static V slope_derivative(V /*output*/) {
    return V(1);
  }
};

struct SoftmaxOutput {
  static constexpr const char* output_name = "softmax";
  static constexpr Targets targets = Targets::probabilities;
  static constexpr bool separable = false;

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static void predict(Row& row) {
    const V top(row.max([](V z, V) { return z; }));
    row.map([=](V z, V) { return exp(z - top); });
    const V total(row.sum([](V power, V) { return power; }));
    row.map([=](V power, V) { return power / total; });
  }

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static void pull_back(Row& row) {
    const V mean(row.sum([](V p, V y) { return p * y; }));
    row.map([=](V p, V y) { return p * (y - mean); });
  }

  template <class T>
  RSG_INLINE static void second_order(const T* p, const T* u, T* t, Index width) {
    T mean_u = 0;
    T mean_t = 0;
    for (Index i = 0; i < width; ++i) {
      mean_u += p[i] * u[i];
      mean_t += p[i] * t[i];
    }
    for (Index i = 0; i < width; ++i) t[i] = (u[i] - mean_u) * (t[i] - mean_t);
  }

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static void squared_slope(Row& row) {
    const V mean(row.sum([](V p, V y) { return p * (p - y); }));
    row.map([=](V p, V y) { return V(2) * p * (p - y - mean); });
  }
};

// ||y - output||^2, with no factor of a half.
template <class Output>
struct Squared : Output {
  static constexpr const char* loss_name = "squared";

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static typename Row::Scalar loss(Row& row) {
    Output::predict(row);
    const auto total = row.sum([](V output, V y) { return (output - y) * (output - y); });
    Output::squared_slope(row);
    return total;
  }
};

// Summed binary cross-entropy.
struct SigmoidLog : SigmoidOutput {
  static constexpr const char* loss_name = "log";

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static typename Row::Scalar loss(Row& row) {
    const auto total =
        row.sum([](V z, V y) { return Relu::value(z) - y * z + log1p(exp(-abs(z))); });
    row.map([](V z, V y) { return Sigmoid::value(z) - y; });
    return total;
  }
};

// Cross-entropy. The derivative is right for targets that do not add up to one, too.
struct SoftmaxLog : SoftmaxOutput {
  static constexpr const char* loss_name = "log";

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static typename Row::Scalar loss(Row& row) {
    const V top(row.max([](V z, V) { return z; }));
    const auto mass = row.sum([](V, V y) { return y; });
    const auto shortfall = row.sum([=](V z, V y) { return y * (top - z); });
    row.map([=](V z, V) { return exp(z - top); });
    const auto total = row.sum([](V power, V) { return power; });
    const V share(mass / total);
    row.map([=](V power, V y) { return power * share - y; });
    return shortfall + mass * static_cast<typename Row::Scalar>(::log(static_cast<double>(total)));
  }
};

// One output: max(0, 1 - y f), where a target of 0 reads as -1.
// Several: max(0, 1 + the best wrong class's score - the right one's); a tie goes to the first.
struct Hinge : LinearOutput {
  static constexpr const char* loss_name = "hinge";
  static constexpr Targets targets = Targets::labels;
  static constexpr bool separable = false;

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static typename Row::Scalar loss(Row& row) {
    using Scalar = typename Row::Scalar;
    if (row.width() == 1) {
      const auto sign = [](V y) { return select(V(0) < y, V(1), V(-1)); };
      const Scalar total = row.sum([=](V z, V y) { return Relu::value(V(1) - sign(y) * z); });
      row.map([=](V z, V y) { return select(sign(y) * z < V(1), -sign(y), V(0)); });
      return total;
    }
    const auto wrong = [](V z, V y) { return select(V(0) < y, V(-HUGE_VAL), z); };
    const Scalar best_wrong = row.max(wrong);
    const Index rival = row.position_of(best_wrong, wrong);
    const Scalar right = row.sum([](V z, V y) { return select(V(0) < y, z, V(0)); });
    const Scalar gap = 1 + (best_wrong - right);
    const Scalar active = gap > 0 ? 1 : 0;
    row.map([=](V, V y) { return select(V(0) < y, V(-active), V(0)); });
    row.add(rival, active);
    return gap > 0 ? gap : 0;
  }
};

// Half the Poisson deviance, y log(y / output) - y + output, from the logits.
struct Poisson : PointwiseOutput<Exp, Targets::counts> {
  static constexpr const char* loss_name = "poisson";

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static typename Row::Scalar loss(Row& row) {
    const auto total = row.sum(
        [](V z, V y) { return y * (log(select(V(0) < y, y, V(1))) - z) + (Exp::value(z) - y); });
    row.map([](V z, V y) { return Exp::value(z) - y; });
    return total;
  }
};

// -1, 0 or 1. At a kink the slope is 0, so a target that is met exactly stays met.
template <class V>
RSG_INLINE V sign_of(V error) {
  return select(V(0) < error, V(1), select(error < V(0), V(-1), V(0)));
}

// |output - y|, which fits the median.
struct Absolute : LinearOutput {
  static constexpr const char* loss_name = "absolute";

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static typename Row::Scalar loss(Row& row) {
    const auto total = row.sum([](V z, V y) { return abs(z - y); });
    row.map([](V z, V y) { return sign_of(z - y); });
    return total;
  }
};

// Half the squared error up to an error of delta, and a line beyond.
struct Huber : LinearOutput {
  static constexpr const char* loss_name = "huber";

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static typename Row::Scalar loss(Row& row) {
    const auto slope = [](V z, V y, V delta) { return clamp(z - y, -delta, delta); };
    const auto total = row.sum([=](V z, V y, V delta) {
      const V held = slope(z, y, delta);
      return held * (z - y - V(0.5) * held);
    });
    row.map(slope);
    return total;
  }
};

// The pinball loss: level (y - output) below the target, and (1 - level) (output - y) above it.
struct Quantile : LinearOutput {
  static constexpr const char* loss_name = "quantile";

  template <class Row, class V = typename Row::Value>
  RSG_INLINE static typename Row::Scalar loss(Row& row) {
    const auto slope = [](V z, V y, V level) {
      return sign_of(z - y) * select(z < y, level, V(1) - level);
    };
    const auto total = row.sum([=](V z, V y, V level) { return slope(z, y, level) * (z - y); });
    row.map(slope);
    return total;
  }
};

// An output's first entry is its default loss.
using Objectives = TypeList<Squared<SigmoidOutput>, SigmoidLog, Squared<LinearOutput>, Hinge,
                            SoftmaxLog, Squared<SoftmaxOutput>, Poisson, Absolute, Huber, Quantile>;

}  // namespace rsg
