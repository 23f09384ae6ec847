// Networks with the same inputs and outputs, which answer as one. It never changes.
#pragma once

#include "model/network.hpp"

namespace rsg {

struct Ensemble {
  using Members = std::vector<std::shared_ptr<const Network>>;

  // Checks that the networks belong together. `notes` is as `Notes::metadata`.
  Ensemble(Members networks, std::string notes);

  // Its inputs and outputs are every member's.
  [[nodiscard]] const Architecture& first() const { return members.front()->architecture; }

  Members members;
  std::string metadata;
  InputRange seen;  // by any member
};

}  // namespace rsg
