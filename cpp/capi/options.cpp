#include "capi/options.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/choice.hpp"
#include "capi/arrays.hpp"
#include "io/description.hpp"

namespace rsg::capi {
namespace {

constexpr rsg_network_options network_defaults = [] {
  rsg_network_options options{};
  options.size = sizeof options;
  options.activation = "sigmoid";
  options.output = "sigmoid";
  options.mask_per = "batch";
  options.keep = 1;
  options.bias = 1;
  options.type = RSG_F32;
  return options;
}();

constexpr rsg_trainer_options trainer_defaults = [] {
  rsg_trainer_options options{};
  options.size = sizeof options;
  options.batch_size = 100;
  options.sampling = "iid";
  options.optimizer = "sgd";
  options.beta1 = 0.9;
  options.beta2 = 0.999;
  options.epsilon = 1e-8;
  options.jacobian_probes = 1;
  options.jacobian_weight = 1;
  options.update = "simultaneous";
  options.threads = 1;
  options.device = "cpu";
  return options;
}();

constexpr rsg_run_options run_defaults = [] {
  rsg_run_options options{};
  options.size = sizeof options;
  options.iterations = -1;
  options.denoise_keep = 0.7;
  return options;
}();

constexpr rsg_solve_options solve_defaults = [] {
  rsg_solve_options options{};
  options.size = sizeof options;
  options.iterations = -1;
  options.weight_decay = -1;
  options.jacobian_weight = 1;
  options.threads = 1;
  options.record_every = 1;
  return options;
}();

template <class Struct>
rsg_status initialise(Struct* options, std::size_t size, const Struct& defaults) {
  return guarded([&] {
    check_size<Struct>("options", size);
    std::memcpy(&given("options", options), &defaults, size);
    options->size = size;
  });
}

template <class Struct>
Struct checked(const Struct* options, const Struct& defaults) {
  Struct all = defaults;
  if (options == nullptr) return all;
  check_size<Struct>("options", options->size);
  std::memcpy(&all, options, options->size);
  return all;
}

std::string word(const char* value, const char* otherwise) {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.StringChecker): no default is null
  return value != nullptr ? value : otherwise;
}

void refuse_unused(const char* name, bool set, bool used, const char* chooser) {
  if (set && !used) refuse(name, " is set, but this ", chooser, " does not use it");
}

PerLayer per_layer(double value, const double* each, Index layers) {
  if (each == nullptr) return value;
  return std::vector(each, each + layers);
}

std::optional<PerLayer> limits(double value, const double* each, Index layers) {
  if (each == nullptr) return value == 0 ? std::nullopt : std::optional<PerLayer>(value);
  std::vector list(each, each + layers);
  std::ranges::replace(list, 0.0, HUGE_VAL);
  return list;
}

Index whole(const char* name, double value) {
  if (!(value == std::floor(value) && std::abs(value) < 0x1p62))
    refuse(name, " must be a whole number, not ", value);
  return static_cast<Index>(value);
}

std::string_view one_of(const char* option, const char* name,
                        std::initializer_list<const char*> names) {
  return choose(option, name, names, std::identity());
}

Stopping stopping_from(const rsg_run_options& run) {
  const std::string_view name =
      one_of("stopping", run.stopping, {"uniform", "tail", "step_weighted", "gamma", "custom"});
  if (name == "uniform") return Stopping::uniform();
  if (name == "tail") return Stopping::tail(whole("stopping_parameter", run.stopping_parameter));
  if (name == "step_weighted") return Stopping::step_weighted();
  if (name == "gamma") return Stopping::gamma(run.stopping_parameter);
  const double* weights = &given("stopping_weights", run.stopping_weights);
  return Stopping::custom({weights, weights + run.iterations});
}

Optimizer optimizer_from(const rsg_trainer_options& own) {
  const Optimizer optimizer =
      Optimizer::named(word(own.optimizer, Sgd::name), own.beta1, own.beta2, own.epsilon);
  const int moments = optimizer.moments;
  refuse_unused("beta1", own.beta1 != trainer_defaults.beta1, moments > 0, "optimizer");
  refuse_unused("beta2", own.beta2 != trainer_defaults.beta2, moments > 1, "optimizer");
  refuse_unused("epsilon", own.epsilon != trainer_defaults.epsilon, moments > 1, "optimizer");
  return optimizer;
}

// A null name leaves the default. Some options take further fields of `own`.
template <class T>
void read(const char* name, auto field, const rsg_trainer_options& own, Index layers, T& option) {
  if constexpr (Choice<T>) {
    if (field != nullptr) option = named<T>(name, field);
  } else if constexpr (std::is_same_v<T, DeviceId>) {
    if (field != nullptr) option = DeviceId::named(field);
  } else if constexpr (std::is_same_v<T, PerLayer>) {
    option = per_layer(field, own.learning_rate_per_layer, layers);
  } else if constexpr (std::is_same_v<T, Probes>) {
    option = field == 0 ? Probes(exact_probes) : Probes(field);
  } else if constexpr (std::is_same_v<T, Schedule>) {
    option = schedule_from(field, own.schedule_parameter, own.warmup);
  } else if constexpr (std::is_same_v<T, Optimizer>) {
    option = optimizer_from(own);
  } else {
    option = field;
  }
}

}  // namespace

Schedule schedule_from(const char* name, double parameter, Index warmup) {
  refuse_unused("schedule_parameter", parameter != 0, name != nullptr, "schedule");
  const bool cosine = name != nullptr && one_of("schedule", name, {"power", "cosine"}) == "cosine";
  refuse_unused("warmup", warmup != 0, cosine, "schedule");
  if (cosine) return Schedule::cosine(whole("schedule_parameter", parameter), warmup);
  return name != nullptr ? Schedule::power(parameter) : Schedule();
}

Architecture architecture_from(const std::int64_t* widths, Index count,
                               const rsg_network_options* options) {
  const rsg_network_options own = checked(options, network_defaults);
  given("widths", widths);
  check_range("the count of widths", count, 2, most_layers + 1);
  NetworkOptions all{
      .widths = {widths, widths + count},
      .activation = word(own.activation, network_defaults.activation),
      .output = word(own.output, network_defaults.output),
      .loss = own.loss != nullptr ? std::optional<std::string>(own.loss) : std::nullopt,
      .keep = per_layer(own.keep, own.keep_per_layer, count - 1),
      .mask_per = word(own.mask_per, network_defaults.mask_per),
      .box = limits(own.box, own.box_per_layer, count - 1),
      .max_norm = limits(own.max_norm, own.max_norm_per_layer, count - 1),
      .bias = own.bias != 0,
      .dtype = name_of(element_type("the network", own.type))};
  if (own.loss_parameter != 0 || own.loss_parameter_per_output != nullptr) {
    check_range("the count of outputs", all.widths.back(), 1, most_units);
    all.loss_parameter =
        per_layer(own.loss_parameter, own.loss_parameter_per_output, all.widths.back());
  }
  return Architecture(all).noted(own.seed, io::checked_metadata(word(own.metadata, "{}")));
}

RunPlan plan_from(const Architecture& architecture, const rsg_trainer_options* options) {
  const rsg_trainer_options own = checked(options, trainer_defaults);
  TrainerOptions all;
#define RSG_READ(name, ...) read(#name, own.name, own, architecture.matrices(), all.name);
  RSG_TRAINER_OPTIONS(RSG_READ)
#undef RSG_READ
  return {all, own.learning_rate == 0 && own.learning_rate_per_layer == nullptr};
}

rsg_run_options add_run_options(const rsg_run_options* options, RunPlan& plan) {
  check_size<rsg_run_options>("run", given("run", options).size);
  const rsg_run_options run = checked(options, run_defaults);
  check_range("iterations", run.iterations, 0, most_iterations);
  plan.iterations = run.iterations;
  if (run.stopping != nullptr) plan.stoppings = {stopping_from(run)};
  const std::string_view name = run.stopping != nullptr ? run.stopping : "";
  refuse_unused("stopping_parameter", run.stopping_parameter != 0,
                name == "tail" || name == "gamma", "stopping");
  refuse_unused("stopping_weights", run.stopping_weights != nullptr, name == "custom", "stopping");
  check_range("patience", run.patience, 0, most_iterations);
  if (run.patience > 0) plan.patience = run.patience;
  if (run.record_every != 0) plan.record_every = run.record_every;
  refuse_unused("record_every", run.record_every != 0, run.patience > 0, "patience");
  if (run.validation_x == nullptr &&
      (run.validation_y != nullptr || run.validation_weight != nullptr ||
       run.validation_jacobian != nullptr))
    refuse("validation_y, validation_weight and validation_jacobian need validation_x");
  return run;
}

rsg_solve_options add_solve_options(const rsg_solve_options* options, RunPlan& plan) {
  const rsg_solve_options own = checked(options, solve_defaults);
  plan.solves = true;
  plan.iterations = own.iterations == solve_defaults.iterations ? most_iterations : own.iterations;
  plan.auto_decay = own.weight_decay == solve_defaults.weight_decay;
  plan.options.weight_decay = plan.auto_decay ? 0 : own.weight_decay;
  plan.options.jacobian_weight = own.jacobian_weight;
  plan.options.seed = own.seed;
  plan.options.threads = own.threads;
  check_range("patience", own.patience, 0, most_iterations);
  if (own.patience > 0) plan.patience = own.patience;
  plan.record_every = own.record_every;
  refuse_unused("record_every", own.record_every != 1, own.patience > 0, "patience");
  return own;
}

}  // namespace rsg::capi

using namespace rsg::capi;

rsg_status rsg_network_options_init(rsg_network_options* options, size_t size) {
  return initialise(options, size, network_defaults);
}

rsg_status rsg_trainer_options_init(rsg_trainer_options* options, size_t size) {
  return initialise(options, size, trainer_defaults);
}

rsg_status rsg_run_options_init(rsg_run_options* options, size_t size) {
  return initialise(options, size, run_defaults);
}

rsg_status rsg_solve_options_init(rsg_solve_options* options, size_t size) {
  return initialise(options, size, solve_defaults);
}
