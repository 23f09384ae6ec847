// A borrowed view of a caller's array, in any layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string>

#include "base/errors.hpp"

namespace rsg {

enum class ElementType : std::uint8_t { float32, float64, boolean };

// Calls `f` with a zero of the C++ type that a floating element type stands for.
template <class F>
decltype(auto) with_real(ElementType type, F&& f) {
  if (type == ElementType::float32) return f(0.0F);
  return f(0.0);
}

inline const char* name_of(ElementType real) {
  return real == ElementType::float32 ? "float32" : "float64";
}

inline Index bytes_of_element(ElementType real) {
  return with_real(real, []<class T>(T) { return bytes_of<T>; });
}

inline double largest_value(ElementType real) {
  return with_real(real, []<class T>(T) -> double { return std::numeric_limits<T>::max(); });
}

// The smallest positive value that is not subnormal. Kernels flush anything less to zero.
inline double smallest_value(ElementType real) {
  return with_real(real, []<class T>(T) -> double { return std::numeric_limits<T>::min(); });
}

// Elements need not be aligned.
template <class T>
T read_as(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

class Remote;

template <class Byte>
struct BasicMatrix {
  Byte* data = nullptr;
  ElementType type = ElementType::float64;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;  // in bytes, of either sign
  Index column_stride = 0;
  bool flat = false;  // the caller's array has one dimension, seen here as one column
  Index folded = 0;   // or it has three, the last of this size, and the columns run over two
  const Remote* remote = nullptr;  // if `data` is on a GPU, where `at` and `set` cannot reach

  [[nodiscard]] Byte* address(Index row, Index column) const {
    return data + row * row_stride + column * column_stride;
  }

  [[nodiscard]] double at(Index row, Index column) const {
    const std::byte* element = address(row, column);
    if (type == ElementType::boolean) return *element == std::byte{0} ? 0 : 1;
    return with_real(type, [&]<class T>(T) -> double { return read_as<T>(element); });
  }

  void set(Index row, Index column, double value) const {
    with_real(type, [&]<class T>(T) {
      const auto converted = static_cast<T>(value);
      std::memcpy(address(row, column), &converted, sizeof converted);
    });
  }

  [[nodiscard]] BasicMatrix<const std::byte> read_only() const {
    return {data, type, rows, columns, row_stride, column_stride, flat, folded, remote};
  }

  [[nodiscard]] Shape shape() const { return {rows, columns, flat, folded}; }
  [[nodiscard]] Place place(Index row, Index column) const { return {row, column, flat}; }
};

using Matrix = BasicMatrix<const std::byte>;
using OutputMatrix = BasicMatrix<std::byte>;

// Calls `f(row, column)` for every element, in strips, so that a transposing copy stays in the
// cache.
template <class F>
void for_each_place(const Matrix& matrix, const F& f) {
  constexpr Index strip = 64;
  for (Index first = 0; first < matrix.columns; first += strip) {
    const Index end = smaller(first + strip, matrix.columns);
    for (Index row = 0; row < matrix.rows; ++row) {
      for (Index column = first; column < end; ++column) f(row, column);
    }
  }
}

// A view of values that lie row after row, with no gaps.
template <class Byte>
BasicMatrix<Byte> dense(Byte* data, ElementType type, Index rows, Index columns,
                        bool flat = false) {
  const Index size = bytes_of_element(type);
  return {data, type, rows, columns, columns * size, size, flat};
}

// Between matrices of one shape.
void copy_elements(const Matrix& from, const OutputMatrix& to);

// Some rows of a matrix, in order.
struct RowSet {
  const Index* list = nullptr;  // null: the rows from `first` on
  Index count = 0;
  Index first = 0;

  Index operator[](Index position) const {
    return list != nullptr ? list[position] : first + position;
  }

  [[nodiscard]] RowSet slice(Index begin, Index size) const {
    return list != nullptr ? RowSet{list + begin, size, 0} : RowSet{nullptr, size, first + begin};
  }
};

inline RowSet all_rows(const Matrix& matrix) { return {nullptr, matrix.rows, 0}; }

// The position in `rows` of the first row with an element that is not a finite number of type
// `real`, or their count if there is none.
Index first_misfit(const Matrix& matrix, RowSet rows, ElementType real);

inline bool fits(const Matrix& matrix, RowSet rows, ElementType real) {
  return first_misfit(matrix, rows, real) == rows.count;
}

// The same for values of which only each column's extremes are known.
bool fits(std::span<const double> lowest, std::span<const double> highest, ElementType real);

// Throws an error that names the first element that does not fit.
void check_fits(const ArrayName& name, const Matrix& matrix, RowSet rows, ElementType real);

}  // namespace rsg
