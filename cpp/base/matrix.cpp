#include "base/matrix.hpp"

#include <algorithm>
#include <cmath>

#include "base/remote.hpp"

namespace rsg {
namespace {

// Has no early exit, so that the compiler vectorises it. NaN fails the comparison.
template <class T>
RSG_INLINE bool within(const std::byte* row, Index columns, Index stride, T limit) {
  unsigned any = 0;
  for (Index column = 0; column < columns; ++column) {
    any |= std::abs(read_as<T>(row + column * stride)) <= limit ? 0U : 1U;
  }
  return any == 0;
}

}  // namespace

void copy_elements(const Matrix& from, const OutputMatrix& to) {
  with_real(from.type, [&]<class From>(From) {
    with_real(to.type, [&]<class To>(To) {
      for_each_place(from, [from, to](Index row, Index column) {
        const auto value = static_cast<To>(read_as<From>(from.address(row, column)));
        std::memcpy(to.address(row, column), &value, sizeof value);
      });
    });
  });
}

Index first_misfit(const Matrix& matrix, RowSet rows, ElementType real) {
  if (matrix.remote != nullptr) {
    const auto [lowest, highest] = matrix.remote->extremes(matrix, rows);
    if (fits(lowest, highest, real)) return rows.count;
    return first_misfit(OnHost(matrix).matrix(), rows, real);
  }
  return with_real(matrix.type, [&]<class T>(T) {
    const auto limit = static_cast<T>(std::min(largest_value(real), largest_value(matrix.type)));
    // Short rows that lie end to end are faster to look at as one.
    const bool gapless = rows.list == nullptr &&
                         matrix.row_stride == matrix.columns * bytes_of<T> &&
                         (matrix.column_stride == bytes_of<T> || matrix.columns == 1);
    if (gapless &&
        within(matrix.address(rows.first, 0), rows.count * matrix.columns, bytes_of<T>, limit))
      return rows.count;
    for (Index position = 0; position < rows.count; ++position) {
      const std::byte* row = matrix.address(rows[position], 0);
      const bool good = matrix.column_stride == bytes_of<T>
                            ? within(row, matrix.columns, bytes_of<T>, limit)
                            : within(row, matrix.columns, matrix.column_stride, limit);
      if (!good) return position;
    }
    return rows.count;
  });
}

bool fits(std::span<const double> lowest, std::span<const double> highest, ElementType real) {
  const double limit = largest_value(real);
  return std::ranges::all_of(lowest, [&](double low) { return low >= -limit; }) &&
         std::ranges::all_of(highest, [&](double high) { return high <= limit; });
}

void check_fits(const ArrayName& name, const Matrix& matrix, RowSet rows, ElementType real) {
  const Index position = first_misfit(matrix, rows, real);
  if (position == rows.count) return;
  const Index row = rows[position];
  const OnHost readable(matrix);
  for (Index column = 0; column < matrix.columns; ++column) {
    const double value = readable.matrix().at(row, column);
    if (std::abs(value) <= largest_value(real)) continue;
    if (std::isfinite(value)) {
      refuse(name, " has ", value, " at ", matrix.place(row, column), ", which is too large for ",
             name_of(real), ": scale it, or use dtype=\"float64\"");
    }
    refuse(name, " has ", std::isnan(value) ? "NaN" : text(value), " at ",
           matrix.place(row, column), ": every value must be finite");
  }
}

}  // namespace rsg
