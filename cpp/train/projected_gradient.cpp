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
void project_on_norms(const T* weights, T* gradient, Index stride, const TensorInfo& tensor,
                      double rate) {
  std::vector<double> factors(tensor.outputs);
  for (Index row = 0; row < tensor.inputs * stride; row += stride) {
    for (Index unit = 0; unit < tensor.outputs; ++unit) {
      const double moved = weights[row + unit] - rate * gradient[row + unit];
      factors[unit] += moved * moved;
    }
  }
  for (double& factor : factors) factor = shrinkage(factor, tensor.max_norm);
  for (Index row = 0; row < tensor.inputs * stride; row += stride) {
    for (Index unit = 0; unit < tensor.outputs; ++unit) {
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
    for (Index t = 0; t < weights.tensors(); ++t) {
      const TensorInfo& tensor = architecture.tensors[t];
      if (!tensor.decays()) continue;
      const double share = tensor.embeds() ? 1 : architecture.share_in_use(tensor.layer);
      const auto factor = static_cast<T>(decay * tensor.decay_factor * share);
      const std::span slopes = gradient.values<T>(t);
      std::ranges::transform(slopes, weights.values<T>(t), slopes.begin(),
                             [=](T slope, T weight) { return slope + factor * weight; });
    }
  });
}

void project_gradient(const Architecture& architecture, const Parameters& weights,
                      std::span<const double> rates, Parameters& gradient) {
  with_real(architecture.type, [&]<class T>(T) {
    for (Index t = 0; t < weights.tensors(); ++t) {
      const TensorInfo& tensor = architecture.tensors[t];
      const double rate = rates[tensor.rate] * tensor.rate_factor;
      const T* values = weights.values<T>(t).data();
      const std::span slopes = gradient.values<T>(t);
      if (rate == 0) {
        std::ranges::fill(slopes, T{0});
      } else if (std::isfinite(tensor.limit)) {
        project_on_box(values, slopes.data(), std::ssize(slopes), tensor.limit, rate);
      } else if (std::isfinite(tensor.max_norm)) {
        project_on_norms(values, slopes.data(), weights.stride(t), tensor, rate);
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
