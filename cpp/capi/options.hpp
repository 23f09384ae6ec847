// The C structs of options, as the core's.
#pragma once

#include "capi/calls.hpp"
#include "train/whole_run.hpp"

namespace rsg::capi {

// A null name is no schedule.
Schedule schedule_from(const char* name, double parameter);

// Where a struct's pointer is null, these take the defaults.
Architecture architecture_from(const std::int64_t* widths, Index count,
                               const rsg_network_options* options);

// With no stopping and no iterations.
RunPlan plan_from(const Architecture& architecture, const rsg_trainer_options* options);

void add_run_options(const rsg_run_options& run, RunPlan& plan);

}  // namespace rsg::capi
