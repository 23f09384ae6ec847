// The CUDA back end.
#pragma once

#include "train/backend.hpp"

namespace rsg::cuda {

// It copies the weights to the GPU of `options.device`. Only a trainer's can `run`.
std::unique_ptr<Backend> make_backend(const Network& network, const TrainerOptions& options,
                                      bool trains);

}  // namespace rsg::cuda
