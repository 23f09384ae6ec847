#include "train/projected_gradient.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace rsg {
namespace {

template <class T>
void project_on_box(const T* weights, T* gradient, Index count, double box, double rate) {
  const auto limit = static_cast<T>(box);
  const auto inverse = static_cast<T>(1 / rate);
  for (Index i = 0; i < count; ++i) {
    gradient[i] = slope_in_box(weights[i], gradient[i], limit, inverse);
  }
}

template <class T>
void project_on_norms(const T* weights, T* gradient, Index stride, const Layer& layer,
                      double rate) {
  std::vector<double> factors(layer.outputs);
  for (Index row = 0; row < layer.inputs * stride; row += stride) {
    for (Index unit = 0; unit < layer.outputs; ++unit) {
      const double moved = weights[row + unit] - rate * gradient[row + unit];
      factors[unit] += moved * moved;
    }
  }
  for (double& factor : factors) factor = shrinkage(factor, layer.max_norm);
  for (Index row = 0; row < layer.inputs * stride; row += stride) {
    for (Index unit = 0; unit < layer.outputs; ++unit) {
      gradient[row + unit] =
          slope_in_ball(weights[row + unit], gradient[row + unit], factors[unit], rate);
    }
  }
}

}  // namespace

void add_decay(const Architecture& architecture, const Parameters& weights, double decay,
               Parameters& gradient) {
  if (decay == 0) return;
  with_real(architecture.type, [&]<class T>(T) {
    for (Index l = 0; l < architecture.matrices(); ++l) {
      const auto factor = static_cast<T>(decay * architecture.share_in_use(l));
      for (Index i = 0; i < architecture.layers[l].inputs * weights.stride(l); ++i) {
        gradient.layer<T>(l)[i] += factor * weights.layer<T>(l)[i];
      }
    }
  });
}

void project_gradient(const Architecture& architecture, const Parameters& weights,
                      std::span<const double> rates, Parameters& gradient) {
  with_real(architecture.type, [&]<class T>(T) {
    for (Index l = 0; l < architecture.matrices(); ++l) {
      const Layer& layer = architecture.layers[l];
      const Index stride = weights.stride(l);
      T* slopes = gradient.layer<T>(l);
      if (rates[l] == 0) {
        std::fill_n(slopes, (layer.inputs + 1) * stride, T{0});
      } else if (std::isfinite(layer.limit)) {
        project_on_box(weights.layer<T>(l), slopes, layer.inputs * stride, layer.limit, rates[l]);
      } else if (std::isfinite(layer.max_norm)) {
        project_on_norms(weights.layer<T>(l), slopes, stride, layer, rates[l]);
      }
    }
  });
}

double squared_norm(ElementType type, const Parameters& parameters) {
  return with_real(type, [&]<class T>(T) {
    // Sums side by side, so that the compiler may vectorise. Rows are whole cache lines.
    std::array<double, cache_line / sizeof(T)> sums{};
    const std::span<const T> values = parameters.all<T>();
    for (std::size_t line = 0; line < values.size(); line += sums.size()) {
      for (std::size_t i = 0; i < sums.size(); ++i) {
        sums[i] += static_cast<double>(values[line + i]) * static_cast<double>(values[line + i]);
      }
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  });
}

}  // namespace rsg
