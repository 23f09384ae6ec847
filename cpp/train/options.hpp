// The options of training, and their checks.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "base/choice.hpp"
#include "base/device_id.hpp"
#include "model/architecture.hpp"
#include "train/optimizers.hpp"
#include "train/schedule.hpp"

namespace rsg {

constexpr Index most_batch_rows = Index{1} << 24;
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
constexpr std::array<const char*, 2> names_of(Update /*type*/) {
  return {"simultaneous", "sequential"};
}

// Whether rows are drawn with replacement, or in a new order for each pass over them.
enum class Sampling : std::uint8_t { iid, shuffle };
constexpr std::array<const char*, 2> names_of(Sampling /*type*/) { return {"iid", "shuffle"}; }

// A number of probes, or `exact_probes`.
using Probes = std::variant<Index, std::string>;
constexpr const char* exact_probes = "exact";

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

  [[nodiscard]] RSG_INLINE Step<double> step(Index iteration, double decay = 0) const {
    const double rate = correction(beta1, iteration);
    return {.rate = rate,
            .decay = decoupled ? decay / rate : decay,  // which takes the correction out again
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
  bool decoupled = false;  // its weight decay
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 1;
};

// The option table: name, type, default, check and meaning. The struct, the checks, files, the
// bindings and the reader of C's struct are made from it. The checks are in options.cpp; `any` is
// for a type that checks itself, and for the rate, which `layer_rates` checks once it is chosen.
// clang-format off
#define RSG_STORED_OPTIONS(X) \
  X(learning_rate, PerLayer, 0.0, any, \
    "the step size, or one for each layer, where 0 freezes the layer") \
  X(schedule, Schedule, {}, any, \
    "a factor on the rate at each step") \
  X(batch_size, Index, 100, up_to(most_batch_rows), \
    "rows in a drawn batch, and the most that a step takes without allocating") \
  X(sampling, Sampling, Sampling::iid, any, \
    "whether rows are drawn with replacement, or in a new order for each pass") \
  X(optimizer, Optimizer, {}, held_by_type, \
    "how a gradient becomes a step") \
  X(weight_decay, double, 0, not_negative, \
    "how hard each kept weight is pulled to 0; biases do not decay") \
  X(jacobian_penalty, double, 0, not_negative, \
    "adds this times the mean norm of the last hidden layer's Jacobian to the objective") \
  X(jacobian_probes, Probes, Index{1}, count_or_exact, \
    "random vectors that estimate that norm for each row, or exact for one per input") \
  X(jacobian_weight, double, 1, not_negative, \
    "the factor on the slopes' squared error, if the data have a jacobian") \
  X(update, Update, Update::simultaneous, any, \
    "whether the error passes down through a layer's old weights, or its updated ones") \
  X(seed, std::uint64_t, 0, any, \
    "fixes the rows, masks and probes that are drawn")

// These belong to a machine, so files leave them out.
#define RSG_MACHINE_OPTIONS(X) \
  X(threads, std::optional<Index>, std::nullopt, up_to(most_threads), \
    "the most threads to use, which changes no result") \
  X(device, DeviceId, {}, any, \
    "where to train: cpu, cuda or cuda:N")

#define RSG_TRAINER_OPTIONS(X) RSG_STORED_OPTIONS(X) RSG_MACHINE_OPTIONS(X)
// clang-format on

struct TrainerOptions {
#define RSG_FIELD(name, Type, initial, check, meaning) \
  Type name = initial;  // NOLINT(bugprone-macro-parentheses)
  RSG_TRAINER_OPTIONS(RSG_FIELD)
#undef RSG_FIELD

  // The decay that is the gradient of a penalty, and so belongs to the objective.
  [[nodiscard]] double coupled_decay() const { return optimizer.decoupled ? 0 : weight_decay; }

  [[nodiscard]] JacobianPenalty penalty() const {
    const Index* count = std::get_if<Index>(&jacobian_probes);
    return {jacobian_penalty, count != nullptr ? std::optional(*count) : std::nullopt};
  }
};

// All but the learning rate.
void check_options(const Architecture& architecture, const TrainerOptions& options);

// Throws unless the device can draw this network's masks, or take them.
void check_masks_on(const Architecture& architecture, DeviceId device);

// One checked rate for each layer. An autoencoder's two layers share one.
std::vector<double> layer_rates(const Architecture& architecture, const PerLayer& learning_rate);

}  // namespace rsg
