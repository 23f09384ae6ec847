// NumPy arrays and those on a GPU as the core's matrices, and back.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <optional>
#include <tuple>
#include <vector>

#include "data/dataset.hpp"
#include "gil.hpp"
#include "model/parameters.hpp"

namespace rsg::python {

namespace py = pybind11;

using Arrays = std::vector<py::array>;
using Inputs = py::object;  // a NumPy array, or a DeviceArray of _device_arrays.py
using OptionalArray = std::optional<py::array>;
using IndexArray = py::array_t<Index, py::array::c_style>;

inline ElementType element_type(const py::array& array) {
  if (py::isinstance<py::array_t<float, 0>>(array)) return ElementType::float32;
  if (py::isinstance<py::array_t<double, 0>>(array)) return ElementType::float64;
  if (py::isinstance<py::array_t<bool, 0>>(array)) return ElementType::boolean;
  throw py::type_error("the core takes arrays of float32, float64 or bool");
}

template <class Byte>
BasicMatrix<Byte> view_at(Byte* data, const py::array& array) {
  if (array.ndim() == 3 && (array.flags() & py::array::c_style) != 0) {
    const Index columns = array.shape(1) * array.shape(2);
    return {data,
            element_type(array),
            array.shape(0),
            columns,
            columns * array.itemsize(),
            array.itemsize(),
            false,
            array.shape(2)};
  }
  const bool flat = array.ndim() == 1;
  if (!flat && array.ndim() != 2)
    throw py::type_error("the core takes one or two dimensions, or three in C order");
  return {data,
          element_type(array),
          array.shape(0),
          flat ? 1 : array.shape(1),
          array.strides(0),
          flat ? array.itemsize() : array.strides(1),
          flat};
}

// These borrow: the array must outlive its view.
inline Matrix view(const py::array& array) {
  return view_at(static_cast<const std::byte*>(array.data()), array);
}

inline OutputMatrix output_view(py::array& array) {
  return view_at(static_cast<std::byte*>(array.mutable_data()), array);
}

inline std::vector<Matrix> view(const Arrays& arrays) {
  std::vector<Matrix> views;
  views.reserve(arrays.size());
  for (const py::array& array : arrays) views.push_back(view(array));
  return views;
}

template <class Held>
auto view(const std::optional<Held>& held) -> std::optional<decltype(view(*held))> {
  if (!held) return std::nullopt;
  return view(*held);
}

inline Matrix view_inputs(const Inputs& x) {
  if (py::isinstance<py::array>(x)) return view(py::reinterpret_borrow<py::array>(x));
  return x.attr("matrix").cast<OutputMatrix>().read_only();
}

// `x` may be the `Dataset` of _dataset.py too.
inline Examples view(const Inputs& x, const OptionalArray& y, const OptionalArray& sample_weight) {
  if (!py::isinstance<py::array>(x) && py::hasattr(x, "_core")) {
    const auto& data = x.attr("_core").cast<const Dataset&>();
    Examples examples = data.batch().examples;
    examples.chosen = data.members();
    return examples;
  }
  if (!y) return Examples::unlabelled(view_inputs(x), view(sample_weight));
  return {view_inputs(x), view(*y), view(sample_weight)};
}

inline py::dtype dtype_of(ElementType real) {
  return with_real(real, []<class T>(T) { return py::dtype::of<T>(); });
}

// A copy in C order. NumPy's own copy would release the lock behind `Unlocked`'s back.
inline py::array copy_of(const Matrix& matrix) {
  std::vector<py::ssize_t> shape{matrix.rows};
  if (!matrix.flat) shape.push_back(matrix.columns);
  py::array copy(dtype_of(matrix.type), shape);
  const OutputMatrix to = output_view(copy);
  unlocked([&] { copy_elements(matrix, to); });
  return copy;
}

// Each layer's weights, each layer's biases, and an embedding's rises and gains.
using ParameterArrays = std::tuple<Arrays, Arrays, Arrays>;

inline ParameterArrays copy_of(const Architecture& architecture, const Parameters& parameters) {
  ParameterArrays arrays;
  auto& [weights, biases, embedded] = arrays;
  for (Index t = 0; t < parameters.tensors(); ++t) {
    const TensorInfo& tensor = architecture.tensors[t];
    py::array copy = copy_of(parameters.view(t));
    if (const auto& own = architecture.embedding; tensor.role == Role::rise)
      copy = copy.reshape({own->count(), own->bins, own->size});
    (tensor.embeds() ? embedded : (tensor.flat() ? biases : weights)).push_back(copy);
  }
  return arrays;
}

// The rises, which must be in C order, as the matrix that their tensor is.
inline Matrix view_rises(const Embedding& embedding, const py::array& rises) {
  Matrix matrix = view(rises);
  const Shape wanted{embedding.count(), embedding.bins * embedding.size, false, embedding.size};
  if (matrix.shape() != wanted)
    refuse("rises has shape ", matrix.shape(), ", but the network needs ", wanted);
  matrix.folded = 0;
  return matrix;
}

// The other way: from those lists to an array for each tensor.
inline std::vector<Matrix> view(const Architecture& architecture, const ParameterArrays& lists) {
  const auto& [weights, biases, embedded] = lists;
  const auto check = [](const char* name, const Arrays& arrays, Index wanted) {
    if (std::ssize(arrays) != wanted)
      refuse(name, " needs ", wanted, " arrays, one for each layer, but has ", arrays.size());
  };
  check("weights", weights, architecture.matrices());
  check("biases", biases, architecture.depth());
  if (embedded.size() != (architecture.embedding ? 2 : 0)) {
    refuse(architecture.embedding
               ? "embedding_weights needs 2 arrays, the rises and the gains"
               : "there are embedding_weights, but the network has no embedding");
  }
  std::vector<Matrix> views;
  if (architecture.embedding)
    views = {view_rises(*architecture.embedding, embedded[0]), view(embedded[1])};
  for (const TensorInfo& tensor : architecture.tensors) {
    if (!tensor.embeds()) views.push_back(view((tensor.flat() ? biases : weights)[tensor.layer]));
  }
  return views;
}

// A new array, on the device that x is on.
inline std::pair<py::object, OutputMatrix> empty_beside(const Inputs& x, ElementType type,
                                                        Index rows, Index columns) {
  if (py::isinstance<py::array>(x)) {
    py::array result(dtype_of(type), {rows, columns});
    return {result, output_view(result)};
  }
  const py::object result = x.attr("empty")(rows, columns, dtype_of(type));
  return {result.attr("owner"), result.attr("matrix").cast<OutputMatrix>()};
}

// Calls `fill(x, out)` on a new array with `rows_each` rows for each row of x.
template <class Fill>
py::object filled(const Inputs& x, ElementType type, Index rows_each, Index columns,
                  const Fill& fill) {
  const Matrix in = view_inputs(x);
  const auto result = empty_beside(x, type, in.rows * rows_each, columns);
  fill(in, result.second);
  return result.first;
}

}  // namespace rsg::python
