// Bringing callers' arrays to where kernels can read them.
#pragma once

#include "cuda/runtime.hpp"
#include "data/dataset.hpp"

namespace rsg::cuda {

// A remote matrix, in place, from this row on.
template <class Byte>
Source source_of(const BasicMatrix<Byte>& matrix, Index first = 0) {
  return {pointer_to(matrix.data),
          matrix.row_stride,
          matrix.column_stride,
          {},
          first,
          matrix.type == ElementType::float64};
}

// A matrix of this shape and type with no gaps, at `data`.
Source dense_source(Pointer data, ElementType type, Index columns);

// Fills in a job's x, y and sample weights. A remote x is read in place, and a data set's arrays
// are uploaded once, whole. Of other arrays, the rows in use are uploaded each time.
class Staging {
 public:
  Staging(int gpu, Queue& queue) : gpu_(gpu), queue_(queue) {}

  void inputs(const Matrix& x, RowSet rows, Job& job);
  void vectors(const Matrix& each, RowSet rows, Job& job);  // one for each row, as its y
  void examples(const Examples& examples, RowSet rows, Job& job);
  void data_set(const Dataset& data, Job& job);  // for the job to draw from

  // A byte for each unit, in rows of `stride`: one row if the mask is flat.
  void mask(const Matrix& given, RowSet rows, Index stride, Pointer to);

 private:
  struct Uploaded {
    Memory x, y, sample_weight;
  };

  Pointer list_for(RowSet rows);
  Source bring(const Matrix& matrix, RowSet rows, Pointer list, Memory& room);
  void point_at_mirror(const Examples& examples, RowSet rows, Pointer list, Job& job);

  int gpu_;
  Queue& queue_;
  Uploaded rows_;
  Memory list_;
  std::vector<Index> listed_;  // what it holds: each point of a history takes the same rows
};

}  // namespace rsg::cuda
