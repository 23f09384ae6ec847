#include "devices/self_check.hpp"

#include <cmath>

#include "base/random.hpp"
#include "train/initial_weights.hpp"
#include "train/trainer.hpp"

namespace rsg {
namespace {

constexpr Index inputs = 130;
constexpr Index rows = 9;
constexpr Index steps = 2;

// The steps move weights by hundredths.
constexpr double tolerance = 1e-5;

}  // namespace

void check_against(const BackendFactory& trusted, const BackendFactory& suspect, DeviceId id) {
  std::vector<double> values(rows * inputs);
  for_each_draw({0, Purpose::rows}, 0, rows * inputs,
                [&](Index i, std::uint64_t draw) { values[i] = fraction(draw); });
  const Matrix x =
      dense(reinterpret_cast<const std::byte*>(values.data()), ElementType::float64, rows, inputs);
  Matrix y = x;
  y.columns = 3;

  const auto compare = [&](const Architecture& architecture, const Examples& examples,
                           const Optimizer& optimizer) {
    const Network network = draw_network(architecture, 0);
    const Dataset data(examples);
    const auto trained = [&](const BackendFactory& make_backend) {
      Trainer trainer(network, {.learning_rate = 0.5, .batch_size = rows, .optimizer = optimizer},
                      make_backend);
      for (Index step = 0; step < steps; ++step) trainer.run(data, 1);  // the second is a replay
      return trainer.network();
    };
    double difference = HUGE_VAL;
    try {
      difference = largest_difference(trained(trusted), trained(suspect));
    } catch (const Divergence&) {  // NOLINT(bugprone-empty-catch): the difference stays infinite
    }
    if (!(difference < tolerance)) {
      throw DeviceError(text(id.name(), " failed its self-check: after ", steps,
                             " small steps, its weights differ from the CPU's by ", difference,
                             ". The card, its driver or this build is faulty"));
    }
  };
  // Between them: both types, both kinds of mask and of constraint, large layers and small.
  compare(Architecture(NetworkOptions{.widths = {inputs, 100, 100, 3}, .keep = 0.9, .box = 0.5}),
          {x, y}, {});
  compare(Architecture(AutoencoderOptions{
              .visible = inputs, .hidden = 5, .keep = 0.7, .max_norm = 1, .dtype = "float64"}),
          Examples::unlabelled(x), Optimizer::named("adam", 0.9, 0.999, 0.1));
}

}  // namespace rsg
