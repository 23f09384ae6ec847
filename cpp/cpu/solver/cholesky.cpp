#include "cpu/solver/cholesky.hpp"

#include <cmath>

namespace rsg::cpu {
namespace {

constexpr Shape whole_tile{tile_side, tile_side};

}  // namespace

double Cholesky::trace() const {
  double sum = 0;
  for (Index i = 0; i < matrix_.size(); ++i) sum += matrix_.diagonal(i);
  return sum;
}

// The kernel can only add, so a tile holds the negative of what is left of it. Its rows are then
// found by substitution: multiplying by an inverse would lose too many digits.
bool Cholesky::factor_tile(Index row, Index column) {
  const Block<double> tile = factor_.tile(row, column);
  const Block<double> pivots = factor_.tile(row, row);
  kernels_.kernels.scale(tile, matrix_.tile(row, column), whole_tile, -1);
  for (Index i = 0; i < tile_side && row == column; ++i) tile.row(i)[i] -= shift_;
  kernels_.multiply_transposed(whole_tile, row * tile_side, factor_.tile(0, row),
                               factor_.tile(0, column), tile, tile);
  constexpr Index strip = 6;  // rows that take those above them in one product
  for (Index i = 0; i < tile_side; ++i) {
    const Index first = i - i % strip;
    const Block<double> own = tile.at(i, 0);
    if (i == first)
      kernels_.multiply_transposed({strip, tile_side}, i, pivots.at(0, i), tile, own, own);
    kernels_.multiply_transposed({1, tile_side}, i - first, pivots.at(first, i), tile.at(first, 0),
                                 own, own);
    if (row == column && !(own.data[i] < 0)) return false;
    const double pivot = row == column ? std::sqrt(-own.data[i]) : pivots.row(i)[i];
    kernels_.kernels.scale(own, own, {1, tile_side}, -1 / pivot);
  }
  return true;
}

bool Cholesky::factor(double shift, Pacer& pacer) {
  shift_ = shift;
  for (Index row = 0; row < factor_.tiles(); ++row) {
    pacer.pause();
    if (const FloatMode mode; !factor_tile(row, row)) return false;
    kernels_.for_each(factor_.tiles() - row - 1, (row + 1) * tile_side * tile_side * tile_side,
                      [&](Index task, Index) { factor_tile(row, row + 1 + task); });
  }
  return true;
}

void Cholesky::substitute_forward(Doubles& values) const {
  for (Index column = 0; column < factor_.tiles(); ++column) {
    const Block<double> own{&values[column * tile_side], 0};
    kernels_.kernels.scale(own, own, {1, tile_side}, -1);
    kernels_.multiply({1, tile_side}, column * tile_side, {values.data(), 0},
                      factor_.tile(0, column), own, own);
    for (Index i = 0; i < tile_side; ++i) {
      const double* const row = factor_.tile(column, column).row(i);
      const double value = own.data[i] /= -row[i];
      for (Index j = i + 1; j < tile_side; ++j) own.data[j] += value * row[j];
    }
  }
}

Doubles Cholesky::substitute(Doubles right) const {
  const FloatMode mode;
  const std::size_t size = right.size();
  right.resize(factor_.size());
  substitute_forward(right);
  for (Index column = factor_.tiles() - 1; column >= 0; --column) {
    const Index first = column * tile_side;
    const std::span own(&right[first], tile_side);
    const Block<double> above = factor_.tile(0, column);
    for (Index i = tile_side - 1; i >= 0; --i) {
      const std::span row(above.row(first + i), tile_side);
      own[i] = (own[i] - dot(row.subspan(i + 1), own.subspan(i + 1))) / row[i];
    }
    for (Index i = 0; i < first; ++i) right[i] -= dot({above.row(i), tile_side}, own);
  }
  right.resize(size);
  return right;
}

double Cholesky::log_determinant() const {
  const double root = std::sqrt(shift_);
  double sum = 0;
  for (Index i = 0; i < factor_.size(); ++i) sum += 2 * std::log(factor_.diagonal(i) / root);
  return sum;
}

// Hutchinson's estimate of the inverse's trace. The signs are fixed, so that it changes smoothly.
double Cholesky::degrees_of_freedom() const {
  constexpr Index probes = 8;
  const FloatMode mode;
  Doubles signs(factor_.size());
  double sum = 0;
  for (Index probe = 0; probe < probes; ++probe) {
    for_each_draw({0, Purpose::probes}, probe, factor_.size(),
                  [&](Index i, std::uint64_t draw) { signs[i] = draw % 2 == 0 ? 1 : -1; });
    substitute_forward(signs);
    sum += dot(signs, signs);
  }
  return std::max(0.0, static_cast<double>(factor_.size()) - shift_ * sum / probes);
}

}  // namespace rsg::cpu
