// Weights and biases, or a gradient of the same shape, in the layout that kernels want.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "model/architecture.hpp"

namespace rsg {

// A layer is a row for each input and a last row of biases, each with a column for each output:
// the transpose of what users see. Dropping an input then skips a whole row, and the outputs of
// even one example fill a vector. Rows are padded with zeros to `padded_stride`. The second
// layer of an autoencoder has only its biases.
class Parameters {
 public:
  // Where a layer is, in elements.
  struct Place {
    Index inputs, outputs, offset, stride;

    [[nodiscard]] Index end() const { return offset + (inputs + 1) * stride; }
  };
  static std::vector<Place> lay_out(const Architecture& architecture);

  explicit Parameters(const Architecture& architecture);  // all zero

  [[nodiscard]] Parameters copy() const;
  void clear();

  template <class T>
  [[nodiscard]] T* layer(Index l) {
    return memory_.as<T>() + places_[l].offset;
  }
  template <class T>
  [[nodiscard]] const T* layer(Index l) const {
    return memory_.as<T>() + places_[l].offset;
  }
  [[nodiscard]] Index stride(Index l) const { return places_[l].stride; }
  [[nodiscard]] Index bias_row(Index l) const { return places_[l].inputs; }

  // Every layer, padding and all.
  template <class T>
  [[nodiscard]] std::span<T> all() {
    return {memory_.as<T>(), static_cast<std::size_t>(memory_.bytes()) / sizeof(T)};
  }
  template <class T>
  [[nodiscard]] std::span<const T> all() const {
    return {memory_.as<T>(), static_cast<std::size_t>(memory_.bytes()) / sizeof(T)};
  }

  [[nodiscard]] std::span<std::byte> bytes() { return all<std::byte>(); }
  [[nodiscard]] std::span<const std::byte> bytes() const { return all<std::byte>(); }

  // Views with the users' shapes: (outputs, inputs) and (outputs,).
  [[nodiscard]] OutputMatrix weights(Index l) { return view<std::byte>(l, false); }
  [[nodiscard]] OutputMatrix biases(Index l) { return view<std::byte>(l, true); }
  [[nodiscard]] Matrix weights(Index l) const { return view<const std::byte>(l, false); }
  [[nodiscard]] Matrix biases(Index l) const { return view<const std::byte>(l, true); }

  [[nodiscard]] bool suits(const Architecture& architecture) const;
  [[nodiscard]] bool finite() const;

 private:
  Parameters(ElementType type, std::vector<Place> places);

  template <class Byte>
  [[nodiscard]] BasicMatrix<Byte> view(Index l, bool biases) const {
    const Place& place = places_[l];
    const Index size = bytes_of_element(type_);
    const Index start = place.offset + (biases ? place.inputs * place.stride : 0);
    return {memory_.as<Byte>() + start * size,
            type_,
            place.outputs,
            biases ? 1 : place.inputs,
            size,
            place.stride * size,
            biases};
  }

  ElementType type_;
  std::vector<Place> places_;
  Buffer memory_;
};

}  // namespace rsg
