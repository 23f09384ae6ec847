#include "model/losses.hpp"

#include <algorithm>

#include "base/buffer.hpp"

namespace rsg {
namespace {

std::vector<double> listed(const PerLayer& parameter) {
  const auto* list = std::get_if<std::vector<double>>(&parameter);
  return list != nullptr ? *list : std::vector{std::get<double>(parameter)};
}

}  // namespace

void check_loss_parameter(const std::string& loss, const std::optional<PerLayer>& parameter) {
  if (loss == Quantile::loss_name) {
    if (!parameter || listed(*parameter).empty()) {
      refuse("the quantile loss needs levels, such as 0.9: one, or one for each output");
    }
    for (const double level : listed(*parameter)) {
      if (!(level > 0 && level < 1)) refuse("levels must be above 0 and below 1, not ", level);
    }
  } else if (parameter && loss == Huber::loss_name) {
    const double* delta = std::get_if<double>(&*parameter);
    if (delta == nullptr) refuse("delta must be one number");
    if (!(*delta > 0 && std::isfinite(*delta)))
      refuse("delta must be positive and finite, not ", *delta);
  } else if (parameter) {
    refuse("the ", loss, " loss takes no parameter");
  }
}

std::vector<double> checked_loss_parameters(const NetworkOptions& options,
                                            const Architecture& architecture) {
  const std::string loss = architecture.objective.loss;
  check_loss_parameter(loss, options.loss_parameter);
  if (loss != Huber::loss_name && loss != Quantile::loss_name) return {};
  std::vector<double> each = listed(options.loss_parameter.value_or(1.0));
  const Index outputs = architecture.outputs();
  if (each.size() > 1 && std::ssize(each) != outputs) {
    refuse("levels must be one number or a list of ", outputs, ", one for each output, but has ",
           each.size(), " entries");
  }
  const ElementType type = architecture.type;
  for (const double value : each) {
    const bool level = loss == Quantile::loss_name;
    const bool rounds_to_one =
        with_real(type, [&]<class T>(T) { return level && static_cast<T>(value) == 1; });
    if (value < smallest_value(type) || value > largest_value(type) || rounds_to_one)
      refuse(level ? "levels has " : "delta is ", value, ", which ", name_of(type), " cannot hold");
  }
  each.resize(round_up(outputs, cache_line / bytes_of<float>), double{each.back()});
  return each;
}

std::optional<double> best_constant(const Architecture& architecture, Index output,
                                    std::span<const double> targets,
                                    std::span<const double> weights) {
  const std::string_view loss = architecture.objective.loss;
  if (loss != Absolute::loss_name && architecture.loss_parameters.empty()) return std::nullopt;
  const double parameter = loss == Absolute::loss_name ? 0.5 : architecture.loss_parameters[output];
  const auto slope = [&](double error) {
    if (loss == Huber::loss_name) return std::clamp(error, -parameter, parameter);
    return error < 0 ? -parameter : 1 - parameter;
  };
  // The loss is convex, so bisection finds where its slope turns positive.
  auto [low, high] = std::ranges::minmax(targets);
  for (int halving = 0; halving < 100; ++halving) {
    const double middle = low / 2 + high / 2;
    double total = 0;
    for (std::size_t i = 0; i < targets.size(); ++i)
      total += weights[i] * slope(middle - targets[i]);
    (total < 0 ? low : high) = middle;
  }
  return high;
}

}  // namespace rsg
