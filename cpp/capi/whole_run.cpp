#include <cstring>

#include "capi/arrays.hpp"
#include "capi/options.hpp"
#include "train/pretraining.hpp"

using namespace rsg;
using namespace rsg::capi;

namespace {

template <class Rows>
std::unique_ptr<Dataset> checked_validation(const Architecture& architecture, const Rows& rows) {
  try {
    auto data = std::make_unique<Dataset>(rows());
    check_dataset(architecture, *data);
    return data;
  } catch (const BadArgument& error) {
    refuse("validation: ", error.message());
  }
}

// Null if there are none.
std::unique_ptr<Dataset> validation_of(const rsg_run_options& run,
                                       const Architecture& architecture) {
  if (run.validation_x == nullptr) return nullptr;
  return checked_validation(architecture, [&] {
    return examples(run.validation_x, run.validation_y, run.validation_weight,
                    run.validation_jacobian, run.skip_missing != 0);
  });
}

rsg_ending ending_of(EndedBy rule) {
  if (rule == EndedBy::patience) return RSG_BY_PATIENCE;
  if (rule == EndedBy::convergence) return RSG_BY_CONVERGENCE;
  return rule == EndedBy::interruption ? RSG_BY_INTERRUPTION : RSG_BY_ITERATIONS;
}

// Hands over the result of `work()`, even if it was cancelled.
template <class Work>
rsg_status reporting(rsg_network** result, rsg_run_report* report, const Work& work) {
  bool cancelled = false;
  const rsg_status status = making(result, [&] {
    if (report != nullptr) check_size<rsg_run_report>("report", report->size);
    Trained done = work();
    if (report != nullptr) {
      const rsg_run_report filled{
          report->size,        done.updates,         done.stopped_at,          done.learning_rate,
          done.harmed ? 1 : 0, done.validation_loss, ending_of(done.ended_by), done.weight_decay};
      std::memcpy(report, &filled, filled.size);
    }
    cancelled = done.cancelled();
    return handle_for(std::move(done.network));
  });
  return status == RSG_OK && cancelled ? guarded([] { throw Cancelled(); }) : status;
}

// The same for `work(network, run, plan, device, pacer)`.
template <class Work>
rsg_status running(const rsg_network* network, const rsg_trainer_options* options,
                   const rsg_run_options* run, rsg_network** result, rsg_run_report* report,
                   const Work& work) {
  return reporting(result, report, [&] {
    const Network& own = network_of(network);
    RunPlan plan = plan_from(own.architecture, options);
    const rsg_run_options whole = add_run_options(run, plan);
    Pacer pacer = pacer_for(whole.cancel);
    return work(own, whole, plan, device_for(own.architecture, plan.options), pacer);
  });
}

}  // namespace

rsg_status rsg_train(const rsg_network* network, const rsg_matrix* x, const rsg_matrix* y,
                     const rsg_matrix* sample_weight, const rsg_trainer_options* options,
                     const rsg_run_options* run, rsg_network** result, rsg_run_report* report) {
  return running(
      network, options, run, result, report,
      [&](const Network& own, const rsg_run_options& whole, const RunPlan& plan,
          const Device& device, Pacer& pacer) {
        const Dataset data(examples(x, y, sample_weight, whole.jacobian, whole.skip_missing != 0));
        return train(own, data, validation_of(whole, own.architecture).get(), plan, device, pacer);
      });
}

rsg_status rsg_pretrain(const rsg_network* network, const rsg_matrix* x,
                        const rsg_matrix* sample_weight, const rsg_trainer_options* options,
                        const rsg_run_options* run, rsg_network** result, rsg_run_report* report) {
  return running(
      network, options, run, result, report,
      [&](const Network& own, const rsg_run_options& whole, const RunPlan& plan,
          const Device& device, Pacer& pacer) {
        if (std::holds_alternative<std::vector<double>>(plan.options.learning_rate))
          refuse("pretraining takes one learning_rate, not learning_rate_per_layer");
        if (whole.jacobian != nullptr || whole.skip_missing != 0)
          refuse("pretraining has no targets, so it takes no jacobian or skip_missing");
        const Dataset data(examples(x, nullptr, sample_weight));
        layers_to_pretrain(own.architecture);
        const Network first = layer_autoencoder(own, 0, whole.denoise_keep, data);
        return pretrain(
            own, data, validation_of(whole, first.architecture).get(), plan, whole.denoise_keep,
            device, cpu::evaluator_factory(machine_with(plan.options.threads.value_or(1))), pacer);
      });
}

rsg_status rsg_solve(const rsg_network* network, const rsg_examples* all,
                     const rsg_solve_options* options, rsg_network** result,
                     rsg_run_report* report) {
  return reporting(result, report, [&] {
    const Network& own = network_of(network);
    RunPlan plan;
    const rsg_solve_options given = add_solve_options(options, plan);
    const Dataset data(examples(all));
    const auto validation =
        given.validation != nullptr
            ? checked_validation(own.architecture, [&] { return examples(given.validation); })
            : nullptr;
    Pacer pacer = pacer_for(given.cancel);
    return train(own, data, validation.get(), plan, device_for(own.architecture, plan.options),
                 pacer);
  });
}
