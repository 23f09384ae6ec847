// The options of training, and their checks.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/device_id.hpp"
#include "model/architecture.hpp"
#include "train/optimizers.hpp"

namespace rsg {

constexpr Index most_batch_rows = Index{1} << 24;
constexpr Index most_iterations = (Index{1} << 44) - 1;  // what the random streams can count
constexpr Index most_threads = 1024;

constexpr Index most_probes = 65'536;  // what the random streams can count

// `strength` times the mean of sqrt(||J||^2 + epsilon) is added to the loss, where J is the last
// hidden layer's Jacobian by the input.
struct JacobianPenalty {
  static constexpr double epsilon = 1e-12;  // J can be zero, where the plain root has no slope

  double strength = 0;
  std::optional<Index> probes = 1;  // random vectors that estimate ||J||^2; none to compute it
};

// Whether the error passes down through a layer's old weights, or its updated ones.
enum class Update : std::uint8_t { simultaneous, sequential };

const char* name_of(Update update);
Update update_named(const std::string& name);

// Whether rows are drawn with replacement, or in a new order for each pass over them.
enum class Sampling : std::uint8_t { iid, shuffle };

const char* name_of(Sampling sampling);
Sampling sampling_named(const std::string& name);

struct Optimizer {
  static bool exists(const std::string& name);

  // `beta1` is also the momentum. Each takes what it needs of the three, and checks them all.
  static Optimizer named(const std::string& name, double beta1, double beta2, double epsilon);

  // These three are for step number `iteration`, from 1.
  [[nodiscard]] RSG_INLINE double correction(double beta, Index iteration) const {
    return moments == Adam::moments ? 1 / (1 - ::pow(beta, static_cast<double>(iteration))) : 1;
  }

  [[nodiscard]] RSG_INLINE double root_correction(Index iteration) const {
    return ::sqrt(correction(beta2, iteration));
  }

  [[nodiscard]] RSG_INLINE Step<double> step(Index iteration) const {
    return {.rate = correction(beta1, iteration),
            .decay = 0,
            .limit = HUGE_VAL,
            .beta1 = beta1,
            .rest1 = 1 - beta1,
            .beta2 = beta2,
            .rest2 = 1 - beta2,
            .root_correction = root_correction(iteration),
            .epsilon = epsilon};
  }

  int index = 0;  // in `Optimizers`
  const char* name = Sgd::name;
  int moments = 0;
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 1;
};

struct TrainerOptions {
  PerLayer learning_rate;
  Index batch_size = 100;
  std::uint64_t seed = 0;
  std::optional<Index> threads = std::nullopt;  // at most this many
  Update update = Update::simultaneous;
  JacobianPenalty penalty = {};
  Optimizer optimizer = {};
  double weight_decay = 0;
  Sampling sampling = Sampling::iid;
  DeviceId device = {};
};

// All but the learning rate.
void check_options(const Architecture& architecture, const TrainerOptions& options);

// Throws unless the device can draw this network's masks, or take them.
void check_masks_on(const Architecture& architecture, DeviceId device);

// One checked rate for each layer. An autoencoder's two layers share one.
std::vector<double> layer_rates(const Architecture& architecture, const PerLayer& learning_rate);

}  // namespace rsg
