// An embedding's features, and the sums that its gradient is made of.
//
// Bins are found for a vector of columns at once. Each column then has a table row of its own, so
// there the vector is four of its functions, which the compiler makes of the short loops.
#pragma once

#include "cpu/kernels.hpp"
#include "cpu/simd/vector.hpp"
#include "model/embedding.hpp"

namespace rsg::cpu {

// Counting the knots has no branch to mispredict, and a binary search would need gathers.
template <class V, class T = typename V::Scalar>
RSG_INLINE void find_bins(const EmbeddingTable<T>& table, const Placed<T>& placed, Index rows) {
  for_each_row_group<V>(rows, [&]<int Rows>(Index row) RSG_LAMBDA {
    for (Index c = 0; c < table.columns; c += V::lanes) {
      V z[Rows];
      typename V::Mask above[Rows]{};  // minus the count of the knots that are
      for (int r = 0; r < Rows; ++r) z[r] = V::load(placed.inputs.row(row + r) + c);
      for (Index k = 1; k <= table.bins; ++k) {
        const V knot = V::load(table.knots.row(k) + c);
        for (int r = 0; r < Rows; ++r) above[r] += z[r] < knot;
      }
      for (int r = 0; r < Rows; ++r) {
        const V bin = V(__builtin_convertvector(above[r], typename V::Raw)) + V(table.bins);
        bin.store(placed.bins.row(row + r) + c);
        const V own = table.clip > 0 ? softly_clipped(z[r], V(table.clip)) : z[r];
        own.store(placed.ramps.row(row + r) + c);  // until the ramp is known
      }
    }
  });
}

template <class V, class T = typename V::Scalar>
void embed(const EmbeddingTable<T>& given, const Placed<T>& placed, Index rows, Block<T> to) {
  const EmbeddingTable<T> table = given;
  const Index size = table.size;
  for (Index e = 0; e < rows; ++e) {
    for (Index c = 0; c < table.columns; ++c)
      placed.inputs.row(e)[c] = placed.features.row(e)[table.list[c]];
  }
  find_bins<V>(table, placed, rows);
  for (Index e = 0; e < rows; ++e) {
    const Placed<T> own = placed.from(e);
    for (Index c = 0; c < table.columns; ++c) {
      const auto bin = static_cast<Index>(own.bins.data[c]);
      const T way = (own.inputs.data[c] - table.knots.row(bin)[c]) * table.inverses.row(bin)[c];
      const T ramp = way < 0 ? 0 : way;
      own.features.data[table.list[c]] = own.ramps.data[c];
      own.ramps.data[c] = ramp;
      const T* const piece = table.pieces + table.place(c, bin);
      T* const functions = own.features.data + table.inputs + c * size;
      for_each_row_group<V>(size, [=]<int Count>(Index first) RSG_LAMBDA {
        T values[Count];
        for (int s = 0; s < Count; ++s)
          values[s] = piece[first + s] + ramp * piece[size + first + s];
        for (int s = 0; s < Count; ++s) functions[first + s] = values[s];
      });
    }
  }
  for (Index e = 0; e < rows; ++e) {
    for (Index unit = 0; unit < table.inputs + table.columns * size; unit += V::lanes) {
      const V feature = V::load(placed.features.row(e) + unit);
      (feature * V::load(table.gains + unit)).store(to.row(e) + unit);
    }
  }
}

template <class V, class T = typename V::Scalar>
void sum_embedding_errors(const EmbeddingTable<T>& given, const Placed<T>& placed, Index rows,
                          Block<const T> errors, T* by_gains, T* by_pieces) {
  const EmbeddingTable<T> table = given;
  const Index size = table.size;
  for (Index e = 0; e < rows; ++e) {
    const Placed<T> own = placed.from(e);
    for (Index unit = 0; unit < table.inputs + table.columns * size; unit += V::lanes) {
      fma(V::load(errors.row(e) + unit), V::load(own.features.data + unit),
          V::load(by_gains + unit))
          .store(by_gains + unit);
    }
    for (Index c = 0; c < table.columns; ++c) {
      T* const sums = by_pieces + table.place(c, static_cast<Index>(own.bins.data[c]));
      const T* const functions = errors.row(e) + table.inputs + c * size;
      const T ramp = own.ramps.data[c];
      for_each_row_group<V>(size, [=]<int Count>(Index first) RSG_LAMBDA {
        T whole[Count];
        T part[Count];
        for (int s = 0; s < Count; ++s) whole[s] = sums[first + s] + functions[first + s];
        for (int s = 0; s < Count; ++s)
          part[s] = sums[size + first + s] + ramp * functions[first + s];
        for (int s = 0; s < Count; ++s) sums[first + s] = whole[s];
        for (int s = 0; s < Count; ++s) sums[size + first + s] = part[s];
      });
    }
  }
}

}  // namespace rsg::cpu
