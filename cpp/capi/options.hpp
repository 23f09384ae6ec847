// The C structs of options, as the core's.
#pragma once

#include "capi/calls.hpp"
#include "train/whole_run.hpp"

namespace rsg::capi {

// A null name is no schedule.
Schedule schedule_from(const char* name, double parameter, Index warmup = 0);

// Where a struct's pointer is null, these take the defaults.
Architecture architecture_from(const std::int64_t* widths, Index count,
                               const rsg_network_options* options);

// With no stopping and no iterations.
RunPlan plan_from(const Architecture& architecture, const rsg_trainer_options* options);

// Returns them, with the defaults of any fields that the caller's header lacks.
rsg_run_options add_run_options(const rsg_run_options* options, RunPlan& plan);
rsg_solve_options add_solve_options(const rsg_solve_options* options, RunPlan& plan);

}  // namespace rsg::capi
