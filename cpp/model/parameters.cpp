#include "model/parameters.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace rsg {

std::vector<Parameters::Place> Parameters::lay_out(const Architecture& architecture) {
  std::vector<Place> places;
  Index offset = 0;
  for (const Layer& layer : architecture.layers) {
    const Index stride = padded_stride(layer.outputs, bytes_of_element(architecture.type));
    places.push_back({layer.inputs, layer.outputs, offset, stride});
    offset += (layer.inputs + 1) * stride;
  }
  return places;
}

Parameters::Parameters(const Architecture& architecture)
    : Parameters(architecture.type, lay_out(architecture)) {}

Parameters::Parameters(ElementType type, std::vector<Place> places)
    : type_(type), places_(std::move(places)) {
  const Place& last = places_.back();
  memory_ = Buffer((last.offset + (last.inputs + 1) * last.stride) * bytes_of_element(type));
}

Parameters Parameters::copy() const {
  Parameters twin(type_, places_);
  std::memcpy(twin.memory_.as<void>(), memory_.as<void>(), memory_.bytes());
  return twin;
}

void Parameters::clear() { std::memset(memory_.as<void>(), 0, memory_.bytes()); }

bool Parameters::suits(const Architecture& architecture) const {
  const auto alike = [](const Place& place, const Layer& layer) {
    return place.inputs == layer.inputs && place.outputs == layer.outputs;
  };
  const auto& layers = architecture.layers;
  return type_ == architecture.type &&
         std::equal(places_.begin(), places_.end(), layers.begin(), layers.end(), alike);
}

bool Parameters::finite() const {
  const Index size = bytes_of_element(type_);
  const Matrix whole{memory_.as<std::byte>(), type_, 1, memory_.bytes() / size, 0, size};
  return fits(whole, all_rows(whole), type_);
}

}  // namespace rsg
