// The kernels and threads of the solver's work.
#pragma once

#include <algorithm>

#include "base/buffer.hpp"
#include "cpu/kernels.hpp"
#include "cpu/threads.hpp"
#include "cpu/tuning.hpp"

namespace rsg::cpu {

struct DoubleKernels {
  const Kernels<double>& kernels;
  Index threads;

  // Calls `work(task, thread)` for each task, which is worth about this many multiply-adds.
  template <class Work>
  void for_each(Index tasks, Index work_of_one, const Work& work) const {
    ThreadPool().for_each(
        tasks, std::clamp<Index>(tasks * work_of_one / work_per_thread, 1, threads), work);
  }

  // out = start + left * right, and the same with `left` stored as (depth, rows).
  void multiply(Shape shape, Index depth, Block<const double> left, Block<const double> right,
                Block<const double> start, Block<double> out) const {
    kernels.multiply({shape, depth, left, false, right, start, out}, {});
  }
  void multiply_transposed(Shape shape, Index depth, Block<const double> left,
                           Block<const double> right, Block<const double> start,
                           Block<double> out) const {
    kernels.multiply({shape, depth, left, true, right, start, out}, {});
  }
};

// Zeroed rows that kernels can take.
class OwnBlock : public Block<double> {
 public:
  OwnBlock(Index rows, Index columns)
      : Block<double>{nullptr, padded_stride(columns, bytes_of<double>)},
        memory_(rows * stride * bytes_of<double>) {
    data = memory_.as<double>();
  }

 private:
  Buffer memory_;
};

}  // namespace rsg::cpu
