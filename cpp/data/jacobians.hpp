// A borrowed view of a caller's derivatives, of shape (rows, outputs, inputs), in any layout.
#pragma once

#include "base/matrix.hpp"

namespace rsg {

template <class Byte>
struct BasicJacobians {
  BasicMatrix<Byte> first;  // the first output's, of (rows, inputs)
  Index outputs;
  Index output_stride;  // in bytes

  // From a matrix with a row for each output of each row in turn.
  static BasicJacobians stacked(BasicMatrix<Byte> all, Index outputs) {
    const Index stride = all.row_stride;
    all.rows /= outputs;
    all.row_stride *= outputs;
    return {all, outputs, stride};
  }

  [[nodiscard]] BasicMatrix<Byte> of_output(Index output) const {
    BasicMatrix<Byte> part = first;
    if (part.data != nullptr) part.data += output * output_stride;
    return part;
  }

  // Of (outputs, inputs).
  [[nodiscard]] BasicMatrix<Byte> of_row(Index row) const {
    BasicMatrix<Byte> part = first;
    part.data = first.address(row, 0);
    part.rows = outputs;
    part.row_stride = output_stride;
    return part;
  }

  [[nodiscard]] BasicJacobians<const std::byte> read_only() const {
    return {first.read_only(), outputs, output_stride};
  }
};

using Jacobians = BasicJacobians<const std::byte>;
using OutputJacobians = BasicJacobians<std::byte>;

}  // namespace rsg
