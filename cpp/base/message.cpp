#include "base/message.hpp"

#include <utility>

namespace rsg {
namespace {

struct InC {
  std::string operator()(const std::string& words) const { return words; }
  std::string operator()(Axis axis) const { return axis == Axis::row ? "row" : "column"; }
  std::string operator()(Position position) const { return text(position.index); }
  std::string operator()(Subscript subscript) const { return text('[', subscript.index, ']'); }

  std::string operator()(const Option& option) const {
    return option.choice ? text(option.name, "=\"", *option.choice, '"') : option.name;
  }

  std::string operator()(const Place& place) const {
    std::string row = place.row ? text("row ", *place.row) : "";
    if (place.flat || !place.column) return row;
    return text(row, place.row ? ", " : "", "column ", *place.column);
  }

  std::string operator()(const Shape& shape) const {
    if (shape.folded > 0)
      return text('(', shape.rows, ", ", shape.columns / shape.folded, ", ", shape.folded, ')');
    return shape.flat ? text('(', shape.rows, ",)")
                      : text('(', shape.rows, ", ", shape.columns, ')');
  }
};

// Fortran's arrays have one dimension or two, so none is folded.
struct InFortran {
  std::string operator()(const std::string& words) const { return words; }
  std::string operator()(Axis axis) const { return axis == Axis::row ? "column" : "row"; }
  std::string operator()(Position position) const { return text(position.index + 1); }
  std::string operator()(Subscript subscript) const { return text('(', subscript.index + 1, ')'); }
  std::string operator()(const Option& option) const { return InC()(option); }

  std::string operator()(const Place& place) const {
    if (place.flat && place.row) return text("element ", *place.row + 1);
    Place transposed;
    if (place.column) transposed.row = *place.column + 1;
    if (place.row) transposed.column = *place.row + 1;
    return InC()(transposed);
  }

  std::string operator()(const Shape& shape) const {
    return shape.flat ? text('(', shape.rows, ')') : InC()(Shape{shape.columns, shape.rows});
  }
};

}  // namespace

std::string Message::written(Notation notation) const {
  std::string all;
  for (const Part& part : parts_)
    all += notation == Notation::c ? std::visit(InC(), part) : std::visit(InFortran(), part);
  return all;
}

void Message::add(const ArrayName& name) {
  append(Option{name.word});
  if (name.index) append(Subscript{*name.index});
}

void Message::append(Part part) { parts_.push_back(std::move(part)); }

}  // namespace rsg
