// The CPU back end.
#pragma once

#include "cpu/machine.hpp"
#include "train/backend.hpp"

namespace rsg::cpu {

// Borrows the network, which must outlive it.
std::unique_ptr<Evaluator> make_evaluator(const Network& network, const Machine& machine);

EvaluatorFactory evaluator_factory(const Machine& machine);
BackendFactory backend_factory(const Machine& machine);

}  // namespace rsg::cpu
