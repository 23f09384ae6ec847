// Options that name one of a few choices.
#pragma once

#include <string>

#include "base/errors.hpp"

namespace rsg {

// The first of `choices` with this name, or an error that lists the names.
template <class Choices, class NameOf>
auto choose(const std::string& option, const std::string& name, const Choices& choices,
            NameOf name_of_choice) {
  std::string allowed;
  for (const auto& choice : choices) {
    if (name == name_of_choice(choice)) return choice;
    const std::string quoted = text('"', name_of_choice(choice), '"');
    if (allowed.find(quoted) == std::string::npos)
      allowed += (allowed.empty() ? "" : ", ") + quoted;
  }
  refuse(option, " must be one of ", allowed, ", not \"", name, '"');
}

}  // namespace rsg
