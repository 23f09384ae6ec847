// What changes in a trainer, as plain bytes that are quick to write. They serve only this process.
#pragma once

#include "train/trainer.hpp"

namespace rsg::capi {

Index backup_size(const Architecture& architecture, const TrainerOptions& options);

// On the CPU it allocates nothing.
void back_up(Trainer& trainer, std::byte* bytes);

// Brings an earlier snapshot of the same trainer up to date.
void restore(const std::byte* bytes, Snapshot& earlier);

}  // namespace rsg::capi
