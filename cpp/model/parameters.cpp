#include "model/parameters.hpp"

#include <cstring>
#include <utility>

namespace rsg {
namespace {

Index rows_of_weights(const Architecture& architecture, Index l) {
  return l < architecture.matrices() ? architecture.layers[l].inputs : 0;
}

}  // namespace

std::vector<Parameters::Place> Parameters::lay_out(const Architecture& architecture) {
  std::vector<Place> places;
  Index offset = 0;
  for (const Layer& layer : architecture.layers) {
    const Index stride = padded_stride(layer.outputs, bytes_of_element(architecture.type));
    const Index inputs = rows_of_weights(architecture, std::ssize(places));
    places.push_back({inputs, layer.outputs, offset, stride});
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
  if (type_ != architecture.type || std::ssize(places_) != architecture.depth()) return false;
  for (Index l = 0; l < architecture.depth(); ++l) {
    const Layer& layer = architecture.layers[l];
    if (places_[l].inputs != rows_of_weights(architecture, l) ||
        places_[l].outputs != layer.outputs) {
      return false;
    }
  }
  return true;
}

bool Parameters::finite() const {
  const Index size = bytes_of_element(type_);
  const Matrix whole{memory_.as<std::byte>(), type_, 1, memory_.bytes() / size, 0, size};
  return fits(whole, all_rows(whole), type_);
}

}  // namespace rsg
