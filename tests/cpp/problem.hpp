// Small seeded problems, and ways to compare what comes of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "testing.hpp"
#include "train/initial_weights.hpp"
#include "train/trainer.hpp"

namespace rsg::testing {

template <class T>
Matrix matrix_of(const T* values, Index rows, Index columns, bool flat = false) {
  const auto type = sizeof(T) == 4 ? ElementType::float32 : ElementType::float64;
  return {reinterpret_cast<const std::byte*>(values),
          type,
          rows,
          columns,
          columns * bytes_of<T>,
          bytes_of<T>,
          flat};
}

struct Problem {
  Problem(const NetworkOptions& options, Index count)
      : network(draw_network(Architecture(options), 1)), rows(count) {
    std::mt19937_64 generator(rows);
    const Index classes = std::max<Index>(2, options.widths.back());
    for (Index i = 0; i < rows * options.widths.front(); ++i) {
      x.push_back(static_cast<float>(generator() % 2001) / 1000 - 1);
    }
    for (Index i = 0; i < rows; ++i) y.push_back(static_cast<double>(generator() % classes));
  }

  [[nodiscard]] Examples examples() const {
    return {matrix_of(x.data(), rows, network.architecture.inputs()),
            matrix_of(y.data(), rows, 1, true)};
  }

  [[nodiscard]] Trainer trainer(const cpu::InstructionSet* set, Index threads = 1) const {
    return {network, {0.05, rows, 7}, Schedule::power(0.25), cpu::backend_factory({set, threads})};
  }

  Network network;
  Index rows;
  std::vector<float> x;
  std::vector<double> y;
};

inline double largest_difference(const Network& a, const Network& b) {
  double largest = 0;
  const auto compare = [&](const Matrix& first, const Matrix& second) {
    for (Index row = 0; row < first.rows; ++row) {
      for (Index column = 0; column < first.columns; ++column) {
        const double difference = std::abs(first.at(row, column) - second.at(row, column));
        largest = std::isnan(difference) ? HUGE_VAL : std::max(largest, difference);
      }
    }
  };
  for (Index l = 0; l < a.architecture.depth(); ++l) {
    compare(a.parameters.weights(l), b.parameters.weights(l));
    compare(a.parameters.biases(l), b.parameters.biases(l));
  }
  return largest;
}

}  // namespace rsg::testing
