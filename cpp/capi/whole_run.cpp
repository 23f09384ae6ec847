#include "capi/arrays.hpp"
#include "capi/options.hpp"

using namespace rsg;
using namespace rsg::capi;

namespace {

// Calls `work(network, plan, device, pacer)`, and hands over its result even if it was cancelled.
template <class Work>
rsg_status running(const rsg_network* network, const rsg_trainer_options* options,
                   const rsg_run_options* run, rsg_network** result, rsg_run_report* report,
                   const Work& work) {
  bool cancelled = false;
  const rsg_status status = making(result, [&] {
    const Network& own = network_of(network);
    RunPlan plan = plan_from(own.architecture, options);
    add_run_options(given("run", run), plan);
    if (report != nullptr) check_size<rsg_run_report>("report", report->size);
    Pacer pacer = pacer_for(run->cancel);
    RunResult done = work(own, plan, device_for(own.architecture, plan.options), pacer);
    if (report != nullptr)
      *report = {report->size, done.updates, done.stopped_at, done.learning_rate,
                 done.harmed ? 1 : 0};
    cancelled = done.cancelled;
    return handle_for(std::move(done.network));
  });
  return status == RSG_OK && cancelled ? guarded([] { throw Cancelled(); }) : status;
}

}  // namespace

rsg_status rsg_train(const rsg_network* network, const rsg_matrix* x, const rsg_matrix* y,
                     const rsg_matrix* sample_weight, const rsg_trainer_options* options,
                     const rsg_run_options* run, rsg_network** result, rsg_run_report* report) {
  return running(network, options, run, result, report,
                 [&](const Network& own, const RunPlan& plan, const Device& device, Pacer& pacer) {
                   return train(own, Dataset(examples(x, y, sample_weight)), plan, device, pacer);
                 });
}

rsg_status rsg_pretrain(const rsg_network* network, const rsg_matrix* x,
                        const rsg_matrix* sample_weight, const rsg_trainer_options* options,
                        const rsg_run_options* run, rsg_network** result, rsg_run_report* report) {
  return running(
      network, options, run, result, report,
      [&](const Network& own, const RunPlan& plan, const Device& device, Pacer& pacer) {
        if (std::holds_alternative<std::vector<double>>(plan.options.learning_rate))
          refuse("pretraining takes one learning_rate, not learning_rate_per_layer");
        return pretrain(
            own, Dataset(examples(x, nullptr, sample_weight)), plan, run->denoise_keep, device,
            cpu::evaluator_factory(machine_with(plan.options.threads.value_or(1))), pacer);
      });
}
