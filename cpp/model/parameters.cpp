#include "model/parameters.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace rsg {

std::vector<Parameters::Place> Parameters::lay_out(const Architecture& architecture) {
  std::vector<Place> places;
  Index offset = 0;
  for (const TensorInfo& tensor : architecture.tensors) {
    places.push_back({tensor.shape(), offset,
                      padded_stride(tensor.outputs, bytes_of_element(architecture.type))});
    offset = places.back().end();
  }
  return places;
}

Parameters::Parameters(const Architecture& architecture)
    : Parameters(architecture.type, lay_out(architecture)) {}

Parameters::Parameters(ElementType type, std::vector<Place> places)
    : type_(type), places_(std::move(places)) {
  memory_ = Buffer(places_.back().end() * bytes_of_element(type));
}

Parameters Parameters::copy() const {
  Parameters twin(type_, places_);
  std::memcpy(twin.memory_.as<void>(), memory_.as<void>(), memory_.bytes());
  return twin;
}

void Parameters::clear() { std::memset(memory_.as<void>(), 0, memory_.bytes()); }

bool Parameters::suits(const Architecture& architecture) const {
  return type_ == architecture.type &&
         std::ranges::equal(places_, architecture.tensors, {}, &Place::shape, &TensorInfo::shape);
}

bool Parameters::finite() const {
  const Index size = bytes_of_element(type_);
  const Matrix whole{memory_.as<std::byte>(), type_, 1, memory_.bytes() / size, 0, size};
  return fits(whole, all_rows(whole), type_);
}

}  // namespace rsg
