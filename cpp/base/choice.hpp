// Options that name one of a few choices.
#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "base/errors.hpp"

namespace rsg {

// The first of `choices` with this name, or an error that lists the names. `condition` follows
// the option there, to say when these are its choices.
template <class Choices, class NameOf>
auto choose(const std::string& option, const std::string& name, const Choices& choices,
            NameOf name_of_choice, const Message& condition = {}) {
  std::string allowed;
  for (const auto& choice : choices) {
    if (name == name_of_choice(choice)) return choice;
    const std::string quoted = text('"', name_of_choice(choice), '"');
    if (allowed.find(quoted) == std::string::npos)
      allowed += (allowed.empty() ? "" : ", ") + quoted;
  }
  refuse(Option{option}, condition, " must be one of ", allowed, ", not \"", name, '"');
}

// An enum whose values are 0, 1, ..., with a `names_of` that lists their names.
template <class T>
concept Choice = requires(T value) { names_of(value); };

constexpr const char* name_of(Choice auto value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

template <Choice T>
T named(const std::string& option, const std::string& name) {
  constexpr auto names = names_of(T{});
  const char* chosen = choose(option, name, names, std::identity());
  return static_cast<T>(std::ranges::find(names, chosen) - names.begin());
}

}  // namespace rsg
