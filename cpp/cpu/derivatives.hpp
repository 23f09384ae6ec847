// The derivatives of a prediction, in the user's units.
#pragma once

#include "cpu/gradient_sink.hpp"
#include "cpu/seeds.hpp"
#include "cpu/tangents.hpp"

namespace rsg::cpu {

// At the rows of one pass, which has no masks.
template <class T>
class Derivatives {
 public:
  Derivatives(const Pass<T>& pass, const Matrix& x)
      : pass_(pass),
        x_(x),
        first_(pass.work.levels.front()),
        last_(pass.work.levels.back()),
        depth_(pass.architecture.depth()) {
    predicted_ = !pass.architecture.objective.linear || has_logs(pass.architecture.y_scaling) ||
                 !find_hidden_values();
    if (predicted_) find_predictions(pass, x);
  }

  // A sweep has a row for each example, or if there are more outputs, for each output.
  void jacobian(const OutputJacobians& out) const {
    if (last_.width > pass_.rows.count) {
      for (Index e = 0; e < pass_.rows.count; ++e) jacobian_of(e, out.of_row(pass_.rows[e]));
      return;
    }
    for (Index output = 0; output < last_.width; ++output) {
      seed_output(pass_, output);
      pass_errors_down(pass_);
      to_inputs(pass_, first_.tangents);
      const OutputMatrix part = out.of_output(output);
      for (Index e = 0; e < pass_.rows.count; ++e)
        store_inputs(first_.tangents.row(e), e, output_slope(e, output), part, pass_.rows[e]);
    }
  }

  void jvp(const Matrix& v, const OutputMatrix& out) const {
    for (Index e = 0; e < pass_.rows.count; ++e) {
      with_input_slopes(e, [&](auto slope) { load(v, e, first_.tangents, slope); });
    }
    if (embeds_) EmbeddingPass<T>(pass_).push_forward(first_.tangents);
    if (first_.scale != 1) {
      pass_.kernels.scale(first_.tangents, first_.tangents, {pass_.rows.count, first_.width},
                          first_.scale);
    }
    pass_tangents_up(pass_, pass_.units(0), depth_);
    const bool linear = pass_.architecture.objective.linear;
    if (!linear) through_output<T>(pass_, last_.tangents, pass_.work.targets);
    for (Index e = 0; e < pass_.rows.count; ++e) {
      const T* const tangents = (linear ? last_.tangents : pass_.work.targets).row(e);
      with_output_slopes(e, [&](auto slope) {
        store(out, pass_.rows[e], [=](Index output) { return tangents[output] * slope(output); });
      });
    }
  }

  void vjp(const Matrix& u, const OutputMatrix& out) const {
    seed(u, last_.tangents);
    pass_errors_down(pass_);
    to_inputs(pass_, first_.tangents);
    store_inputs(first_.tangents, out);
  }

  // Adds to `gradient`.
  void backward(const Matrix& u, Parameters& gradient, const OutputMatrix* inputs) const {
    seed(u, last_.errors);
    Descent<T> sum(pass_, gradient);
    cpu::backward(pass_, sum, Update::simultaneous, 0, inputs != nullptr);
    if (inputs == nullptr) return;
    to_inputs(pass_, first_.errors);
    store_inputs(first_.errors, *inputs);
  }

  // Some rows of one output's. One triangle is mirrored, so that it is exactly symmetric.
  void hessian(Index output, Range some_inputs, const OutputMatrix& out) const {
    const Index inputs = pass_.architecture.inputs();
    const Block<T> slopes = first_.second_order_errors;  // which no sweep uses
    seed_output(pass_, output);
    pass_errors_down(pass_);
    if (embeds_) EmbeddingPass<T>(pass_).find_curvatures(first_.tangents);
    to_inputs(pass_, first_.tangents);
    pass_.kernels.scale(slopes, first_.tangents, {pass_.rows.count, inputs}, 1);
    for (Index i = some_inputs.first; i < some_inputs.end; ++i) {
      differentiate_slope(i);
      for (Index e = 0; e < pass_.rows.count; ++e) {
        const Index top = (pass_.rows[e] * last_.width + output) * inputs;
        for (Index j = 0; j <= i; ++j) {
          const double value =
              rounded(second_derivative(e, output, i, j, first_.tangents.row(e)[j], slopes.row(e)));
          out.set(top + i, j, value);
          out.set(top + j, i, value);
        }
      }
    }
  }

 private:
  // In place, from the first level's errors to those of the standard inputs.
  void to_inputs(const Pass<T>& pass, Block<T> errors) const {
    if (embeds_) EmbeddingPass<T>(pass).pull_back(errors);
  }

  // The forward pass without its last layer. Returns false if it may have overflowed.
  [[nodiscard]] bool find_hidden_values() const {
    const Level<T>& top = pass_.work.levels[depth_ - 1];
    T* const squares = pass_.work.losses;
    forward(pass_, x_, depth_ - 1, [](Range) {});
    std::fill_n(squares, pass_.rows.count, T{0});
    pass_.kernels.add_squares(top.values, {pass_.rows.count, top.width}, squares);
    return std::all_of(squares, squares + pass_.rows.count,
                       [](T sum) { return std::isfinite(sum); });
  }

  // The derivative of a standard input by the user's.
  [[nodiscard]] double input_slope(Index e, Index input) const {
    return standard_by_user(x_scaling_, x_, pass_.rows[e], input);
  }

  // That of the user's output by the standard one. It is NaN if the prediction has overflowed.
  [[nodiscard]] double output_slope(Index e, Index output) const {
    const double scale = y_scaling_ != nullptr ? y_scaling_->scale[output] : 1;
    if (!predicted_) return scale;
    const double prediction = pass_.work.predictions.row(e)[output];
    if (y_scaling_ == nullptr || !y_scaling_->is_log(output)) return scale + 0 * prediction;
    return scale * y_scaling_->to_user(prediction, output);
  }

  // These call `work` with example e's slopes as a function of the column, which in the usual cases
  // is simple enough for a loop to be vectorised.
  template <class Work>
  RSG_INLINE void with_input_slopes(Index e, const Work& work) const {
    if (x_scaling_ == nullptr) return work([](Index) { return 1.0; });
    if (x_scaling_->logs.empty())
      return work([inverse = x_scaling_->inverse.data()](Index input) { return inverse[input]; });
    work([&](Index input) { return input_slope(e, input); });
  }

  template <class Work>
  RSG_INLINE void with_output_slopes(Index e, const Work& work) const {
    if (predicted_) return work([&](Index output) { return output_slope(e, output); });
    if (y_scaling_ == nullptr) return work([](Index) { return 1.0; });
    work([scale = y_scaling_->scale.data()](Index output) { return scale[output]; });
  }

  // To the result's type, so that the type of a caller's array changes no digit.
  [[nodiscard]] double rounded(double value) const {
    return y_scaling_ != nullptr ? value : static_cast<T>(value);
  }

  template <class Factor>
  RSG_INLINE void load(const Matrix& from, Index e, Block<T> to, Factor factor) const {
    const std::byte* const row = from.address(pass_.rows[e], 0);
    with_real(from.type, [&, own = to.row(e), columns = from.columns]<class Source>(Source) {
      const auto along = [&](Index stride) {
        for (Index column = 0; column < columns; ++column)
          own[column] = static_cast<T>(read_as<Source>(row + column * stride) * factor(column));
      };
      from.column_stride == bytes_of<Source> ? along(bytes_of<Source>) : along(from.column_stride);
    });
  }

  template <class Value>
  RSG_INLINE void store(const OutputMatrix& out, Index row, Value value) const {
    if (out.type != pass_.architecture.result_type() ||
        out.column_stride != bytes_of_element(out.type)) {
      for (Index column = 0; column < out.columns; ++column)
        out.set(row, column, rounded(value(column)));
      return;
    }
    with_real(out.type, [value, to = out.address(row, 0), columns = out.columns]<class To>(To) {
      for (Index column = 0; column < columns; ++column) {
        const auto result = static_cast<To>(value(column));
        std::memcpy(to + column * bytes_of<To>, &result, sizeof result);
      }
    });
  }

  // Writes `factor` times some derivatives by example e's standard inputs.
  RSG_INLINE void store_inputs(const T* slopes, Index e, double factor, const OutputMatrix& out,
                               Index row) const {
    with_input_slopes(e, [&](auto slope) {
      store(out, row, [=](Index input) { return slopes[input] * factor * slope(input); });
    });
  }

  void store_inputs(Block<const T> slopes, const OutputMatrix& out) const {
    for (Index e = 0; e < pass_.rows.count; ++e)
      store_inputs(slopes.row(e), e, 1, out, pass_.rows[e]);
  }

  void seed(const Matrix& u, Block<T> to) const {
    const bool linear = pass_.architecture.objective.linear;
    for (Index e = 0; e < pass_.rows.count; ++e)
      with_output_slopes(e,
                         [&](auto slope) { load(u, e, linear ? to : pass_.work.targets, slope); });
    if (!linear) through_output<T>(pass_, pass_.work.targets, to);
  }

  void jacobian_of(Index e, const OutputMatrix& out) const {
    Pass<T> outputs = pass_;
    outputs.only_example = e;
    for (Index first = 0; first < last_.width; first += pass_.work.room.rows) {
      outputs.rows.count = smaller(pass_.work.room.rows, last_.width - first);
      seed_output(outputs, first, 1);
      pass_errors_down(outputs);
      to_inputs(outputs, first_.tangents);
      for (Index o = 0; o < outputs.rows.count; ++o)
        store_inputs(first_.tangents.row(o), e, output_slope(e, first + o), out, first + o);
    }
  }

  // For the cotangent in `targets`: leaves the derivatives of its slope by one input in the first
  // level's tangents.
  void differentiate_slope(Index input) const {
    TangentSink<T> sink{.pass = pass_, .forms_gradient = false};
    sink.clear(depth_);
    const Range moved = load_direction(input);
    pass_tangents_up(pass_, moved, depth_);
    seed_tangents(pass_);
    sink.sweep(moved, depth_);
    pass_.kernels.scale(last_.tangents, last_.second_order_errors, {pass_.rows.count, last_.width},
                        1);
    pass_errors_down(pass_, 0, depth_);
    to_inputs(pass_, first_.tangents);
  }

  // Gives the first level the tangents of one input's direction, and returns those that count.
  [[nodiscard]] Range load_direction(Index input) const {
    if (!embeds_) {
      load_unit_tangents(pass_);
      return {input, input + 1};
    }
    std::fill_n(first_.tangents.data, pass_.rows.count * first_.tangents.stride, T{0});
    for (Index e = 0; e < pass_.rows.count; ++e) first_.tangents.row(e)[input] = 1;
    EmbeddingPass<T>(pass_).push_forward(first_.tangents);
    return pass_.units(0);
  }

  // By the chain rule, from the second and the first derivatives in standard units.
  [[nodiscard]] double second_derivative(Index e, Index output, Index i, Index j, double second,
                                         const T* first) const {
    if (i == j && embeds_) second += pass_.work.embedding.curvatures.row(e)[i];
    if (y_scaling_ != nullptr && y_scaling_->is_log(output))
      second += y_scaling_->scale[output] * first[i] * first[j];
    if (i == j && x_scaling_ != nullptr && x_scaling_->is_log(i))
      second -= x_scaling_->scale[i] * first[i];
    return second * output_slope(e, output) * input_slope(e, i) * input_slope(e, j);
  }

  const Pass<T>& pass_;
  const Matrix& x_;
  const Level<T>& first_;
  const Level<T>& last_;
  Index depth_;
  bool embeds_ = pass_.architecture.embedding != nullptr;
  bool predicted_;  // only where the outputs' slopes, or an overflow, need the predictions
  const Scaling* x_scaling_ = pass_.architecture.x_scaling.get();
  const Scaling* y_scaling_ = pass_.architecture.y_scaling.get();
};

}  // namespace rsg::cpu
