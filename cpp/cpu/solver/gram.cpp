#include "cpu/solver/gram.hpp"

#include <array>

namespace rsg::cpu {
namespace {

constexpr Index line = cache_line / bytes_of<double>;
constexpr Index tile_area = tile_side * tile_side;

Range part_of(Index count, Index size, Index part) {
  return {part * size, std::min((part + 1) * size, count)};
}

class PrimalGram final : public Gram {
 public:
  PrimalGram(const DoubleKernels& kernels, const FactorLayout& layout)
      : Gram(kernels, layout.weights),
        layout_(layout),
        depth_(kernels.threads > 1 ? 512 : 128),
        panels_(matrix_.size() * depth_ * bytes_of<double>),
        factors_(kernels.threads * factor_rows, layout.width),
        expanded_(kernels.threads, matrix_.size()) {}

  void form(Index residuals, const FactorSource& source, Pacer& pacer) override {
    const Index tiles = matrix_.tiles();
    for (Index first = 0; first < residuals; first += depth_) {
      pacer.pause();
      const Index depth = std::min(depth_, residuals - first);
      kernels_.for_each(divide_up(depth, factor_rows), 32 * factor_rows * layout_.weights,
                        [&](Index task, Index thread) {
                          const Range rows = part_of(depth, factor_rows, task);
                          const Block<double> own = factors_.at(thread * factor_rows, 0);
                          std::fill_n(own.data, rows.size() * own.stride, 0.0);
                          source({first + rows.first, first + rows.end}, thread, own);
                          for (Index r = 0; r < rows.size(); ++r)
                            expand(own.row(r), expanded_.row(thread), rows.first + r);
                        });
      // A long column of tiles and a short one make a task.
      kernels_.for_each(divide_up(tiles, 2), tiles * tile_area * depth, [&](Index task, Index) {
        add_column(task, depth, first == 0);
        if (2 * task + 1 < tiles) add_column(tiles - 1 - task, depth, first == 0);
      });
    }
  }

  Doubles solve(const Doubles& right) override { return substitute(right); }

 private:
  // The columns of J that meet in a tile lie together, so that the kernel walks down few pages.
  [[nodiscard]] Block<double> panel(Index tile) const {
    return {panels_.as<double>() + tile * tile_side * depth_, tile_side};
  }

  void expand(const double* factors, double* flat, Index row) const {
    for (const FactorLayout::Part& layer : layout_.layers) {
      const double* const errors = factors + layer.errors(0);
      const double* const values = factors + layer.values(0);
      double* to = flat + layer.place;
      for (Index i = 0; i < layer.inputs; ++i, to += layer.outputs) {
        const double value = values[i];
        if (layout_.terms == 1) {
          for (Index o = 0; o < layer.outputs; ++o) to[o] = value * errors[o];
        } else {
          const double second = values[layer.term_stride + i];
          for (Index o = 0; o < layer.outputs; ++o)
            to[o] = value * errors[o] + second * errors[layer.term_stride + o];
        }
      }
    }
    for (Index tile = 0; tile < matrix_.tiles(); ++tile)
      std::copy_n(flat + tile * tile_side, tile_side, panel(tile).row(row));
  }

  void add_column(Index column, Index depth, bool first) const {
    static constexpr std::array<double, tile_side> zeros{};
    const auto add = [&](Index row, Index top, Index left, Shape shape) {
      const Block<double> sums = matrix_.tile(row, column).at(top, left);
      kernels_.multiply_transposed(shape, depth, panel(row).at(0, top), panel(column).at(0, left),
                                   first ? Block<const double>{zeros.data(), 0} : sums, sums);
    };
    const Index width = part_of(layout_.weights, tile_side, column).size();
    for (Index row = 0; row < column; ++row) add(row, 0, 0, {tile_side, width});
    constexpr Index half = tile_side / 2;  // of a diagonal tile, a quarter is never read
    add(column, 0, 0, {half, width});
    if (width > half) add(column, half, half, {half, width - half});
  }

  const FactorLayout& layout_;
  Index depth_;  // residuals at a time, which changes no bits
  Buffer panels_;
  OwnBlock factors_;
  OwnBlock expanded_;
};

// The product of two outer products is that of their values times that of their errors. So an
// element of J J' costs the network's units, and not its weights.
class DualGram final : public Gram {
 public:
  DualGram(const DoubleKernels& kernels, const FactorLayout& layout, Index residuals)
      : Gram(kernels, residuals),
        layout_(layout),
        residuals_(residuals),
        widest_(std::ranges::max(layout.layers, {}, &FactorLayout::Part::outputs).outputs),
        factors_(matrix_.size(), layout.width),
        zeros_(1, std::max(widest_, tile_side)),
        transposed_(kernels.threads * (layout.width + 2 * tile_side), tile_side),
        by_residual_(residuals, widest_) {
    for (const FactorLayout::Part& layer : layout.layers)
      by_input_.emplace_back(layer.inputs, layer.outputs);
  }

  void form(Index /*residuals*/, const FactorSource& source, Pacer& pacer) override {
    std::fill_n(factors_.data, residuals_ * factors_.stride, 0.0);
    kernels_.for_each(divide_up(residuals_, factor_rows), 2 * factor_rows * layout_.weights,
                      [&](Index task, Index thread) {
                        const Range rows = part_of(residuals_, factor_rows, task);
                        source(rows, thread, factors_.at(rows.first, 0));
                      });
    for (Index first = 0; first < matrix_.tiles(); first += kernels_.threads) {
      pacer.pause();
      kernels_.for_each(std::min(kernels_.threads, matrix_.tiles() - first),
                        (first + 1) * tile_area * layout_.width,
                        [&](Index task, Index thread) { form_column(first + task, thread); });
    }
  }

  // By Woodbury's identity.
  Doubles solve(const Doubles& right) override {
    return scaled(1 / shift_, plus(right, -1, transposed_times(substitute(times(right)))));
  }

 private:
  [[nodiscard]] Block<const double> zeros() const { return {zeros_.data, 0}; }

  void form_column(Index column, Index thread) const {
    const Block<double> transposed = transposed_.at(thread * (layout_.width + 2 * tile_side), 0);
    const Block<double> of_values = transposed.at(layout_.width, 0);
    const Block<double> of_errors = of_values.at(tile_side, 0);
    for (Index r = 0; r < tile_side; ++r) {
      const double* const from = factors_.row(column * tile_side + r);
      for (Index f = 0; f < layout_.width; ++f) transposed.row(f)[r] = from[f];
    }
    for (Index row = 0; row <= column; ++row) {
      const Block<double> tile = matrix_.tile(row, column);
      const auto multiply = [&](Index own, Index other, Index depth, Block<double> out) {
        kernels_.multiply({tile_side, tile_side}, depth, factors_.at(row * tile_side, own),
                          transposed.at(other, 0), zeros(), out);
      };
      std::fill_n(tile.data, tile_area, 0.0);
      for (const FactorLayout::Part& layer : layout_.layers) {
        for (Index pair = 0; pair < layout_.terms * layout_.terms; ++pair) {
          const Index own = pair / layout_.terms;
          const Index other = pair % layout_.terms;
          multiply(layer.values(own), layer.values(other), layer.inputs, of_values);
          multiply(layer.errors(own), layer.errors(other), layer.outputs, of_errors);
          for (Index r = 0; r < tile_side; ++r) {
            for (Index c = 0; c < tile_side; ++c)
              tile.row(r)[c] += of_values.row(r)[c] * of_errors.row(r)[c];
          }
        }
      }
    }
  }

  // J times a flat vector.
  [[nodiscard]] Doubles times(const Doubles& flat) const {
    Doubles result(residuals_);
    for (std::size_t l = 0; l < by_input_.size(); ++l) {
      const FactorLayout::Part& layer = layout_.layers[l];
      const auto outputs = static_cast<std::size_t>(layer.outputs);
      for (Index i = 0; i < layer.inputs; ++i)
        std::copy_n(&flat[layer.place + i * layer.outputs], outputs, by_input_[l].row(i));
      kernels_.for_each(
          matrix_.tiles(), tile_side * layer.inputs * layer.outputs, [&](Index task, Index) {
            const Range rows = part_of(residuals_, tile_side, task);
            for (Index term = 0; term < layout_.terms; ++term) {
              kernels_.multiply({rows.size(), layer.outputs}, layer.inputs,
                                factors_.at(rows.first, layer.values(term)), by_input_[l], zeros(),
                                by_residual_.at(rows.first, 0));
              for (Index r = rows.first; r < rows.end; ++r)
                result[r] += dot({by_residual_.row(r), outputs},
                                 {factors_.row(r) + layer.errors(term), outputs});
            }
          });
    }
    return result;
  }

  // J' times a number for each residual.
  [[nodiscard]] Doubles transposed_times(const Doubles& numbers) const {
    Doubles result(layout_.weights);
    for (std::size_t l = 0; l < by_input_.size(); ++l) {
      const FactorLayout::Part& layer = layout_.layers[l];
      const Parts parts({0, layer.inputs}, kernels_.threads, line);
      for (Index term = 0; term < layout_.terms; ++term) {
        const FloatMode mode;
        for (Index r = 0; r < residuals_; ++r) {
          kernels_.kernels.scale(by_residual_.at(r, 0), factors_.at(r, layer.errors(term)),
                                 {1, layer.outputs}, numbers[r]);
        }
        kernels_.for_each(
            parts.count(), residuals_ * parts[0].size() * layer.outputs, [&](Index part, Index) {
              const Block<double> sums = by_input_[l].at(parts[part].first, 0);
              kernels_.multiply_transposed({parts[part].size(), layer.outputs}, residuals_,
                                           factors_.at(0, layer.values(term) + parts[part].first),
                                           by_residual_, term == 0 ? zeros() : sums, sums);
            });
      }
      for (Index i = 0; i < layer.inputs; ++i)
        std::copy_n(by_input_[l].row(i), layer.outputs, &result[layer.place + i * layer.outputs]);
    }
    return result;
  }

  const FactorLayout& layout_;
  Index residuals_;
  Index widest_;
  OwnBlock factors_;
  OwnBlock zeros_;
  OwnBlock transposed_;  // for each thread: a tile's factors, transposed, and two tiles
  OwnBlock by_residual_;
  std::vector<OwnBlock> by_input_;  // for each layer
};

}  // namespace

FactorLayout::FactorLayout(const Architecture& architecture, Index term_count) : terms(term_count) {
  for (const Layer& layer : architecture.layers) {
    const Index inputs = layer.inputs + (architecture.bias ? 1 : 0);
    const Index offset = round_up(inputs, line);
    const Index stride = offset + round_up(layer.outputs, line);
    layers.push_back({inputs, layer.outputs, weights, width, offset, stride});
    weights += inputs * layer.outputs;
    width += terms * stride;
  }
}

std::unique_ptr<Gram> primal_gram(const DoubleKernels& kernels, const FactorLayout& layout) {
  return std::make_unique<PrimalGram>(kernels, layout);
}

std::unique_ptr<Gram> dual_gram(const DoubleKernels& kernels, const FactorLayout& layout,
                                Index residuals) {
  return std::make_unique<DualGram>(kernels, layout, residuals);
}

}  // namespace rsg::cpu
