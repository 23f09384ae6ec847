// The squared error of the Jacobian against observed slopes, in standard units, and its gradient.
//
// With the error r held fixed, the gradient of |r|^2 is that of 2 r . J, which tangents give. J is
// taken an output at a time or an input at a time, whichever is less work.
#pragma once

#include "cpu/seeds.hpp"
#include "cpu/tangents.hpp"

namespace rsg::cpu {

template <class T>
class SlopeLoss {
 public:
  // The errors are those of `pass`. They go back through `base`, unless it is null: usually the
  // same pass, or else one on the same rows at other weights.
  SlopeLoss(const Pass<T>& pass, const Examples& examples, double weight, const Pass<T>* base)
      : pass_(pass),
        examples_(examples),
        observed_(examples.jacobian.value_or(Jacobians{})),
        weight_(static_cast<T>(weight)),
        base_(base),
        first_(pass.work.levels.front()),
        last_(pass.work.levels.back()),
        depth_(pass.architecture.depth()) {}

  // Adds to each example's loss. It comes after `score`, and to differentiate, between
  // `TangentSink::clear` and `backward`.
  void add() const {
    // An output takes four products with each layer. An input takes three, but not with the first.
    const Index weights = pass_.architecture.weights();
    const Index per_input = weights - (first_.width - 1) * pass_.layer(0).outputs;
    if (4 * weights * last_.width <= 3 * per_input * first_.width) {
      for (Index output = 0; output < last_.width; ++output) add_output(output);
      return;
    }
    load_unit_tangents(pass_);
    for (Index input = 0; input < first_.width; ++input) add_input(input);
  }

 private:
  void add_output(Index output) const {
    seed_output(pass_, output);
    pass_errors_down(pass_);
    const Matrix observed = observed_.of_output(output);
    compare(first_.tangents, observed,
            [&](Index row, Index input) { return from_y(row, output) * to_x(row, input); });
    if (base_ == nullptr) return;
    if (base_ != &pass_) {
      pass_.kernels.scale(base_->work.levels.front().tangents, first_.tangents,
                          {pass_.rows.count, first_.width}, 1);
      load_unit_cotangent(*base_, output);
    }
    pass_tangents_up(*base_, pass_.units(0), depth_);
    go_down(pass_.units(0));
  }

  void add_input(Index input) const {
    pass_tangents_up(pass_, {input, input + 1}, depth_);
    through_output<T>(pass_, last_.tangents, pass_.work.targets);
    Matrix observed = observed_.first;  // becomes (rows, outputs)
    observed.data = observed.address(0, input);
    observed.columns = last_.width;
    observed.column_stride = observed_.output_stride;
    compare(pass_.work.targets, observed,
            [&](Index row, Index output) { return from_y(row, output) * to_x(row, input); });
    if (base_ == nullptr) return;
    if (base_ != &pass_) {
      if (input == 0) load_unit_tangents(*base_);
      pass_tangents_up(*base_, {input, input + 1}, depth_);
      pass_.kernels.scale(base_->work.targets, pass_.work.targets, {pass_.rows.count, last_.width},
                          1);
    }
    go_down({input, input + 1});
  }

  [[nodiscard]] double from_y(Index row, Index output) const {
    return standard_by_user(y_scaling_, examples_.y, row, output);
  }
  [[nodiscard]] double to_x(Index row, Index input) const {
    return user_by_standard(x_scaling_, examples_.x, row, input);
  }

  // Adds the squared errors to the losses, and replaces `slopes` by the batch's loss's derivative.
  template <class ToStandard>
  void compare(Block<T> slopes, const Matrix& observed, const ToStandard& to_standard) const {
    with_real(observed.type, [&, observed]<class Source>(Source) {
      for (Index e = 0; e < pass_.rows.count; ++e) {
        const Index row = pass_.rows[e];
        const T factor = 2 * weight_ * pass_.work.factors[e];
        T* const own = slopes.row(e);
        T squares = 0;
        for (Index column = 0; column < observed.columns; ++column) {
          const auto slope = read_as<Source>(observed.address(row, column));
          const T error = std::isnan(slope)
                              ? 0
                              : own[column] - static_cast<T>(slope * to_standard(row, column));
          squares += error * error;
          own[column] = factor * error;
        }
        pass_.work.losses[e] += weight_ * squares;
      }
    });
  }

  void go_down(Range inputs) const {
    const Level<T>& last = base_->work.levels.back();
    seed_tangents(*base_);
    if (!pass_.architecture.objective.linear)
      pass_.kernels.add(last.errors, last.second_order_errors, {pass_.rows.count, last.width});
    TangentSink<T>{*base_}.sweep(inputs, depth_);
  }

  const Pass<T>& pass_;
  const Examples& examples_;
  Jacobians observed_;
  T weight_;
  const Pass<T>* base_;
  const Level<T>& first_;
  const Level<T>& last_;
  Index depth_;
  const Scaling* x_scaling_ = pass_.architecture.x_scaling.get();
  const Scaling* y_scaling_ = pass_.architecture.y_scaling.get();
};

}  // namespace rsg::cpu
