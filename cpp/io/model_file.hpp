// Networks, ensembles and trainers, to and from the bytes of a file.
#pragma once

#include "io/archive.hpp"
#include "model/ensemble.hpp"
#include "train/trainer.hpp"

namespace rsg::io {

// What a whole run adds to its trainer's or network's file. See checkpoint.hpp.
struct Attachment {
  Json description;  // null if there is none
  Tensors tensors;
};

struct Contents {
  Snapshot snapshot;  // only its network, unless `is_trainer`
  bool is_trainer;
  Attachment run;
};

std::string encode(const Network& network, const Attachment& run = {});
std::string encode(const Ensemble& ensemble);
std::string encode(const Network& network, const TrainerOptions& options, const TrainerState& state,
                   const Attachment& run = {});

using AnyContents = std::variant<Contents, Ensemble>;

// These throw `BadFile`, whose message calls the source by this name.
AnyContents decode_any(const Source& source, const std::string& name = "the data");
AnyContents load_any(const std::string& path);

// These refuse an ensemble too.
Contents decode(const Source& source, const std::string& name = "the data");
Contents load(const std::string& path);

}  // namespace rsg::io
