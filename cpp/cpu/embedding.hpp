// The embedding's part of a pass: values and tangents up to the first level, and errors down.
#pragma once

#include <algorithm>

#include "cpu/pass.hpp"

namespace rsg::cpu {

template <class T>
class EmbeddingPass {
 public:
  explicit EmbeddingPass(const Pass<T>& pass)
      : pass_(pass),
        embedding_(*pass.architecture.embedding),
        own_(pass.work.embedding),
        table_{.inputs = embedding_.inputs,
               .columns = embedding_.count(),
               .bins = embedding_.bins,
               .size = embedding_.size,
               .list = embedding_.columns.data(),
               .clip = static_cast<T>(embedding_.clip.value_or(0)),
               .knots = own_.knots,
               .inverses = own_.inverses,
               .pieces = own_.pieces,
               .gains = pass.parameters.template values<T>(gains_tensor).data()} {}

  // Turns the rises into running sums, so that a value is one multiply-add.
  void tabulate() const {
    const Block<const T> rises{pass_.parameters.template values<T>(rises_tensor).data(),
                               pass_.parameters.stride(rises_tensor)};
    const Index size = table_.size;
    for (Index c = 0; c < table_.columns; ++c) {
      const Index used = embedding_.used_bins[c];
      for (Index s = 0; s < size; ++s) {
        T value = 0;
        for (Index bin = 0; bin < used; ++bin)
          value -= own_.centres.row(bin)[c] * rises.row(bin * size + s)[c];
        for (Index bin = 0; bin <= table_.bins; ++bin) {
          T* const piece = own_.pieces + table_.place(c, bin) + s;
          piece[0] = value;
          value += piece[size] = bin < used ? rises.row(bin * size + s)[c] : 0;
        }
      }
    }
  }

  // From the standard inputs, which lie at the start of the features.
  void forward(Range examples) const {
    pass_.kernels.embed(table_, own_.placed.from(examples.first), examples.size(),
                        pass_.work.levels.front().values.at(examples.first, 0));
  }

  // From the first level's errors to `by_rises` and `by_gains`.
  void form_gradient() const {
    const Index size = table_.size;
    std::fill_n(own_.by_gains.data, own_.by_gains.stride, T{0});
    std::fill_n(own_.by_pieces, table_.place(table_.columns, 0), T{0});
    pass_.kernels.sum_embedding_errors(table_, own_.placed, pass_.rows.count,
                                       pass_.work.levels.front().errors, own_.by_gains.data,
                                       own_.by_pieces);
    for (Index c = 0; c < table_.columns; ++c) {
      for (Index s = 0; s < size; ++s) {
        const auto sums = [&](Index bin) { return own_.by_pieces + table_.place(c, bin) + s; };
        T total = 0;  // of the examples beyond a bin, and at last of all
        for (Index bin = table_.bins; bin >= 0; --bin) {
          sums(bin)[size] += total;
          total += sums(bin)[0];
        }
        const T gain = table_.gains[embedding_.first_function(c) + s];
        for (Index bin = 0; bin < embedding_.used_bins[c]; ++bin) {
          own_.by_rises.row(bin * size + s)[c] =
              gain * (sums(bin)[size] - own_.centres.row(bin)[c] * total);
        }
      }
    }
  }

  // In place: each row's tangents of the standard inputs become those of the first level.
  void push_forward(Block<T> tangents) const {
    for (Index e = 0; e < pass_.rows.count; ++e) {
      T* const row = tangents.row(e);
      for (Index c = 0; c < table_.columns; ++c) {
        const Slopes slopes = slopes_at(e, c);
        T& input = row[table_.list[c]];
        for (Index s = 0; s < table_.size; ++s)
          row[embedding_.first_function(c) + s] = input * slopes.ramp * slopes.rises[s];
        input *= slopes.own;
      }
      apply_gains(row);
    }
  }

  // The other way, for errors.
  void pull_back(Block<T> errors) const {
    for (Index e = 0; e < pass_.rows.count; ++e) {
      T* const row = errors.row(e);
      apply_gains(row);
      for (Index c = 0; c < table_.columns; ++c) {
        const Slopes slopes = slopes_at(e, c);
        T sum = 0;
        for (Index s = 0; s < table_.size; ++s)
          sum += row[embedding_.first_function(c) + s] * slopes.rises[s];
        row[table_.list[c]] = row[table_.list[c]] * slopes.own + sum * slopes.ramp;
      }
    }
  }

  // From the first level's errors, what the clip adds to a Hessian's diagonal. Pieces are straight.
  void find_curvatures(Block<const T> errors) const {
    for (Index e = 0; table_.clip > 0 && e < pass_.rows.count; ++e) {
      for (Index c = 0; c < table_.columns; ++c) {
        const Index input = table_.list[c];
        own_.curvatures.row(e)[input] =
            errors.row(e)[input] * table_.gains[input] *
            static_cast<T>(clip_second_derivative(own_.placed.inputs.row(e)[c], table_.clip));
      }
    }
  }

 private:
  // By an embedded input: of its own feature, and of its bin's ramp.
  struct Slopes {
    T own, ramp;
    const T* rises;
  };

  [[nodiscard]] Slopes slopes_at(Index row, Index c) const {
    const Placed<T> at = own_.placed.from(pass_.only_example < 0 ? row : pass_.only_example);
    const T z = at.inputs.data[c];
    const auto bin = static_cast<Index>(at.bins.data[c]);
    return {table_.clip > 0 ? static_cast<T>(clip_slope(z, table_.clip)) : 1,
            z < table_.knots.data[c] ? 0 : table_.inverses.row(bin)[c],
            table_.pieces + table_.place(c, bin) + table_.size};
  }

  void apply_gains(T* row) const {
    std::transform(row, row + embedding_.features(), table_.gains, row, std::multiplies());
  }

  const Pass<T>& pass_;
  const Embedding& embedding_;
  const EmbeddingWork<T>& own_;
  EmbeddingTable<T> table_;
};

}  // namespace rsg::cpu
