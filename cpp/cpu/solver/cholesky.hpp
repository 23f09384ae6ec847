// A symmetric matrix and its Cholesky factor, in square tiles for the tile kernel.
#pragma once

#include "cpu/solver/double_kernels.hpp"
#include "train/solver/residuals.hpp"

namespace rsg::cpu {

// The side of a tile: a whole number of the kernel's own tiles, in every instruction set.
constexpr Index tile_side = 48;

// The tiles on and above the diagonal. Those of a column lie one below the other, as one block.
class UpperTiles {
 public:
  explicit UpperTiles(Index size)
      : tiles_(divide_up(size, tile_side)), memory_(offset(tiles_) * bytes_of<double>) {}

  [[nodiscard]] Index tiles() const { return tiles_; }  // along a side
  [[nodiscard]] Index size() const { return tiles_ * tile_side; }
  [[nodiscard]] Block<double> tile(Index row, Index column) const {
    return {memory_.as<double>() + offset(column) + row * tile_side * tile_side, tile_side};
  }
  [[nodiscard]] double diagonal(Index i) const {
    return tile(0, i / tile_side).row(i)[i % tile_side];
  }

 private:
  static Index offset(Index column) { return column * (column + 1) / 2 * tile_side * tile_side; }

  Index tiles_;
  Buffer memory_;
};

// All of `Curvature` that J'J and J J' have in common. The matrix is zero past its true size.
class Cholesky : public Curvature {
 public:
  Cholesky(const DoubleKernels& kernels, Index size)
      : kernels_(kernels), matrix_(size), factor_(size) {}

  [[nodiscard]] double trace() const override;
  [[nodiscard]] bool factor(double shift, Pacer& pacer) override;
  [[nodiscard]] double log_determinant() const override;
  [[nodiscard]] double degrees_of_freedom() const override;

 protected:
  // With the shifted matrix.
  [[nodiscard]] Doubles substitute(Doubles right) const;

  DoubleKernels kernels_;
  UpperTiles matrix_;
  double shift_ = 0;

 private:
  bool factor_tile(Index row, Index column);
  void substitute_forward(Doubles& values) const;

  UpperTiles factor_;  // U, where U'U is the shifted matrix
};

}  // namespace rsg::cpu
