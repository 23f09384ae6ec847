#include "model/ensemble.hpp"

namespace rsg {

Ensemble::Ensemble(Members networks, std::string notes)
    : members(std::move(networks)), metadata(std::move(notes)) {
  if (members.empty()) refuse("an ensemble needs at least one network");
  seen = InputRange(first().inputs());
  for (Index place = 0; place < std::ssize(members); ++place) {
    const Architecture& own = members[place]->architecture;
    const ArrayName name{"networks", place};
    if (own.is_autoencoder()) refuse(name, " is an autoencoder, and an ensemble takes networks");
    if (own.inputs() != first().inputs() || own.outputs() != first().outputs()) {
      refuse(name, " has ", own.inputs(), " inputs and ", own.outputs(),
             " outputs, but the first network has ", first().inputs(), " and ", first().outputs());
    }
    seen.widen(members[place]->seen);
  }
}

}  // namespace rsg
