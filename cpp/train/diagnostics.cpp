#include "train/diagnostics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "train/inference.hpp"
#include "train/projected_gradient.hpp"
#include "train/sampling.hpp"

namespace rsg {
namespace {

Network in_float64(const Network& network) {
  Architecture architecture = network.architecture;
  architecture.type = ElementType::float64;
  Network wide{architecture, Parameters(architecture)};
  for (Index t = 0; t < wide.parameters.tensors(); ++t)
    copy_elements(network.parameters.view(t), wide.parameters.view(t));
  return wide;
}

double norm(const Parameters& parameters) {
  return std::sqrt(squared_norm(ElementType::float64, parameters));
}

void check_tolerance(double tolerance) {
  if (!(tolerance >= 0 && tolerance < 1)) {
    refuse("tolerance is a share: it must be at least 0 and below 1, not ", tolerance);
  }
}

}  // namespace

Diagnostics::Diagnostics(const Network& network, const Batch& data, std::uint64_t seed,
                         EvaluatorFactory make_evaluator, Pacer& pacer)
    : centre_(in_float64(network)),
      moved_(centre_.copy()),
      data_(data),
      masks_(Masks::for_measuring(seed)),
      make_evaluator_(std::move(make_evaluator)),
      pacer_(pacer) {}

// The Hessian times a vector is a difference of gradients. Where a ReLU or the hinge has a kink
// within the step, that difference jumps, but only on one side. So each element takes the smaller
// of its two one-sided differences, and the step is as short as rounding allows.
double Diagnostics::smoothness(Index iterations, double tolerance) {
  check_range("iterations", iterations, 1, most_iterations);
  check_tolerance(tolerance);
  const double step = 1e-9 * std::max(1.0, norm(centre_.parameters));
  Parameters vector = direction(0);
  Parameters middle(centre_.architecture);
  Parameters ahead(centre_.architecture);
  Parameters behind(centre_.architecture);
  move(vector, 0);
  differentiate(data_, masks_, middle);
  double estimate = 0;
  for (Index iteration = 0; iteration < iterations; ++iteration) {
    const double length = norm(vector);
    move(vector, step / length);
    differentiate(data_, masks_, ahead);
    move(vector, -step / length);
    differentiate(data_, masks_, behind);
    const std::span product = vector.all<double>();
    for (std::size_t i = 0; i < product.size(); ++i) {
      const double forwards = ahead.all<double>()[i] - middle.all<double>()[i];
      const double backwards = middle.all<double>()[i] - behind.all<double>()[i];
      product[i] = (std::abs(forwards) < std::abs(backwards) ? forwards : backwards) / step;
    }
    const double before = std::exchange(estimate, norm(vector));
    if (!std::isfinite(estimate)) refuse_overflow(centre_.architecture, "the curvature");
    if (estimate == 0 || std::abs(estimate - before) <= tolerance * estimate) break;
  }
  return estimate;
}

double Diagnostics::batch_variance(Index batch_size, Index batches) {
  check_range("batch_size", batch_size, 1, most_batch_rows);
  check_range("batches", batches, 2, most_iterations);
  std::vector<Index> rows(batch_size);
  Parameters gradient(centre_.architecture);
  Parameters mean(centre_.architecture);
  move(mean, 0);
  double squares = 0;
  for (Index count = 1; count <= batches; ++count) {
    differentiate(draw_batch(data_, {masks_.seed, Purpose::rows, count}, rows),
                  {Masks::Source::drawn, masks_.seed, count}, gradient);
    const double share = 1 / static_cast<double>(count);
    const std::span deviations = gradient.all<double>();
    const std::span means = mean.all<double>();
    for (std::size_t i = 0; i < means.size(); ++i) {  // Welford's recurrence
      deviations[i] -= means[i];
      means[i] += share * deviations[i];
    }
    squares += (1 - share) * squared_norm(ElementType::float64, gradient);
  }
  if (!std::isfinite(squares)) refuse_overflow(centre_.architecture, "the variance");
  return squares / static_cast<double>(batches - 1);
}

double Diagnostics::better_share(double radius, Index points, double tolerance) {
  if (!(radius > 0 && std::isfinite(radius)))
    refuse("radius must be positive and finite, not ", radius);
  check_range("points", points, 1, most_iterations);
  check_tolerance(tolerance);
  const double to_beat = (1 - tolerance) * objective();
  if (!std::isfinite(to_beat)) refuse_overflow(centre_.architecture, "the loss");
  Index better = 0;
  for (Index point = 0; point < points; ++point) {
    move(direction(point), radius);
    constrain(moved_);
    better += loss() < to_beat ? 1 : 0;
  }
  return static_cast<double>(better) / static_cast<double>(points);
}

// Uniform in [-1, 1) for each weight and bias that can change.
Parameters Diagnostics::direction(Index number) const {
  const Architecture& architecture = centre_.architecture;
  Parameters drawn(architecture);
  Index row = 0;  // in its layer's stream, where the biases follow the weights
  for (Index t = 0; t < drawn.tensors(); ++t) {
    const TensorInfo& tensor = architecture.tensors[t];
    if (t > 0 && tensor.layer != architecture.tensors[t - 1].layer) row = 0;
    const Stream stream{masks_.seed, Purpose::directions, number, tensor.layer};
    for (Index input = 0; !tensor.fixed && input < tensor.inputs; ++input) {
      for_each_draw(stream, row++, tensor.outputs, [&](Index output, std::uint64_t draw) {
        drawn.view(t).set(output, input, signed_fraction(draw));
      });
    }
  }
  return drawn;
}

void Diagnostics::move(const Parameters& direction, double distance) {
  const std::span from = std::as_const(centre_.parameters).all<double>();
  std::transform(from.begin(), from.end(), direction.all<double>().begin(),
                 moved_.parameters.all<double>().begin(),
                 [&](double weight, double along) { return weight + distance * along; });
}

double Diagnostics::objective() {
  move(centre_.parameters, 0);
  return loss();
}

double Diagnostics::loss() {
  const auto evaluator = make_evaluator_(moved_);
  const Evaluator::Paced paced(*evaluator, pacer_);
  return evaluator->loss(data_, masks_);
}

void Diagnostics::differentiate(const Batch& batch, const Masks& masks, Parameters& gradient) {
  const auto evaluator = make_evaluator_(moved_);
  const Evaluator::Paced paced(*evaluator, pacer_);
  const double value = evaluator->gradient(batch, masks, gradient);
  if (!std::isfinite(value) || !gradient.finite())
    refuse_overflow(centre_.architecture, "the gradient");
}

}  // namespace rsg
