// Error messages that keep options and indices as fields, so that each front writes them its way.
#pragma once

#include <cstdint>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/portable.hpp"

namespace rsg {

// Joins text and numbers, whatever the host's locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(9);
  (out << ... << parts);
  return out.str();
}

// C and Python count from 0. Fortran counts from 1, and its columns are their rows.
enum class Notation : std::uint8_t { c, fortran };

// The word "row" or "column". Like the fields below, it is given as C has it.
enum class Axis : std::uint8_t { row, column };

// An element of a matrix, or a whole row or column.
struct Place {
  std::optional<Index> row = std::nullopt;
  std::optional<Index> column = std::nullopt;
  bool flat = false;  // the array has one dimension, and `row` is the index
};

// See `BasicMatrix` for `flat` and `folded`.
struct Shape {
  Index rows = 0;
  Index columns = 0;
  bool flat = false;
  Index folded = 0;

  bool operator==(const Shape&) const = default;
};

// A bare index, as in "layer 0".
struct Position {
  Index index = 0;
};

// An index after a name, as in "widths[0]".
struct Subscript {
  Index index = 0;
};

// An option or argument, as in `keep`, or with one of its choices, as in `output="linear"`.
struct Option {
  std::string name;
  std::optional<std::string> choice = std::nullopt;
};

// The name of an array, which may be one of a list. It borrows the word.
struct ArrayName {
  // NOLINTNEXTLINE(misc-explicit-constructor): so that a literal is a name
  ArrayName(const char* name, std::optional<Index> in_list = std::nullopt)
      : word(name), index(in_list) {}
  const char* word;
  std::optional<Index> index;
};

class Message {
 public:
  using Part = std::variant<std::string, Axis, Place, Shape, Position, Subscript, Option>;

  // Each is a `Part`, an `ArrayName`, or anything that `text` takes.
  template <class... Parts>
  static Message of(const Parts&... parts) {
    Message message;
    (message.add(parts), ...);
    return message;
  }

  [[nodiscard]] std::string written(Notation notation) const;
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

  // What it is about: the first of its parts of this kind, such as `Option` or `Place`, or null.
  template <class T>
  [[nodiscard]] const T* first() const {
    for (const Part& part : parts_) {
      if (const T* found = std::get_if<T>(&part)) return found;
    }
    return nullptr;
  }

 private:
  template <class T>
  void add(const T& part) {
    if constexpr (std::is_convertible_v<T, Part>) {
      append(part);
    } else {
      append(text(part));
    }
  }
  void add(const ArrayName& name);
  void add(const Message& other) {
    for (const Part& part : other.parts_) append(part);
  }
  void append(Part part);

  std::vector<Part> parts_;
};

}  // namespace rsg
