// A network's results, in new arrays on the device that x is on.
#pragma once

#include <map>

#include "cpu/backend.hpp"
#include "devices.hpp"
#include "train/inference.hpp"

namespace rsg::python {

inline py::object values_after(Evaluator& evaluator, const Architecture& architecture,
                               const Inputs& x, Index layers) {
  const auto type = layers == architecture.depth() ? architecture.result_type() : architecture.type;
  return filled(x, type, 1, architecture.layers[layers - 1].outputs,
                [&](const Matrix& in, const OutputMatrix& out) {
                  interruptible(evaluator,
                                [&] { predict(evaluator, architecture, in, layers, out); });
                });
}

// Calls `work(x, u, gradient, inputs)`, and returns the gradient's arrays and that by the inputs.
template <class Work>
auto backward_by(const Architecture& architecture, const Inputs& x, const Inputs& u,
                 const Work& work) {
  Parameters gradient(architecture);
  const Matrix cotangents = view_inputs(u);
  const py::object inputs = filled(
      x, architecture.result_type(), 1, architecture.inputs(),
      [&](const Matrix& in, const OutputMatrix& out) { work(in, cotangents, gradient, &out); });
  return std::pair(copy_of(architecture, gradient), inputs);
}

// A few rows take less time than it takes to make a workspace or to give up the lock. So it keeps
// the one, and holds the other, which also keeps out other threads. For rows on a GPU, it keeps the
// weights there.
class Predictor {
 public:
  explicit Predictor(const Network& network)
      : network_(network), architecture_(network.architecture) {}

  py::object outputs(const Inputs& x) {
    return result(x, 1, architecture_.outputs(),
                  [&](Evaluator& on, const auto& in, const auto& out) {
                    predict(on, architecture_, in, architecture_.depth(), out);
                  });
  }

  py::object jacobian(const Inputs& x) {
    const Index outputs = architecture_.outputs();
    return result(x, outputs, architecture_.inputs(),
                  [&](Evaluator& on, const auto& in, const auto& out) {
                    rsg::jacobian(on, architecture_, in, OutputJacobians::stacked(out, outputs));
                  });
  }

  py::object jvp(const Inputs& x, const Inputs& v) {
    const Matrix tangents = view_inputs(v);
    return result(x, 1, architecture_.outputs(),
                  [&](Evaluator& on, const auto& in, const auto& out) {
                    rsg::jvp(on, architecture_, in, tangents, out);
                  });
  }

  py::object vjp(const Inputs& x, const Inputs& u) {
    const Matrix cotangents = view_inputs(u);
    return result(x, 1, architecture_.inputs(),
                  [&](Evaluator& on, const auto& in, const auto& out) {
                    rsg::vjp(on, architecture_, in, cotangents, out);
                  });
  }

  py::object hessian(const Inputs& x) {
    const Index inputs = architecture_.inputs();
    return result(x, architecture_.outputs() * inputs, inputs,
                  [&](Evaluator& on, const auto& in, const auto& out) {
                    rsg::hessian(on, architecture_, in, out);
                  });
  }

  auto backward(const Inputs& x, const Inputs& u) {
    return backward_by(architecture_, x, u,
                       [&](const Matrix& in, const Matrix& cotangents, Parameters& gradient,
                           const OutputMatrix* inputs) {
                         with_evaluator(in, 1, [&](Evaluator& on) {
                           rsg::backward(on, architecture_, in, cotangents, gradient, inputs);
                         });
                       });
  }

 private:
  static constexpr Index most_rows = 32;
  static constexpr Index most_work = 500'000;  // multiply-adds of the prediction
  static constexpr Index most_sweeps = 8;      // times that, in all

  // Calls `fill(evaluator, x, out)` on a new array with `rows_each` rows for each row of x.
  template <class Fill>
  py::object result(const Inputs& x, Index rows_each, Index columns, const Fill& fill) {
    if (rows_each > 1) check_inputs(architecture_, view_inputs(x), {});  // before it is allocated
    return filled(x, architecture_.result_type(), rows_each, columns,
                  [&](const Matrix& in, const OutputMatrix& out) {
                    with_evaluator(in, rows_each, [&](Evaluator& on) { fill(on, in, out); });
                  });
  }

  // The work takes this many sweeps through the network for each row of x.
  template <class Work>
  void with_evaluator(const Matrix& x, Index sweeps, const Work& work) {
    const Index one_sweep = x.rows * architecture_.weights();
    if (x.remote == nullptr && x.rows <= most_rows && one_sweep <= most_work &&
        one_sweep <= most_sweeps * most_work / sweeps) {
      if (const cpu::InstructionSet* set = machine().instruction_set; set != set_) {
        evaluator_ = cpu::make_evaluator(network_, {set, 1});
        set_ = set;
      }
      work(*evaluator_);
      return;
    }
    // A GPU's evaluator is taken out while it works, so a second thread makes one of its own.
    std::unique_ptr<Evaluator> evaluator = std::move(resident_[x.remote]);
    if (!evaluator) evaluator = evaluator_for(network_, x);
    interruptible(*evaluator, [&] { work(*evaluator); });
    if (x.remote != nullptr) resident_[x.remote] = std::move(evaluator);
  }

  const Network& network_;
  const Architecture& architecture_;
  const cpu::InstructionSet* set_ = nullptr;
  std::unique_ptr<Evaluator> evaluator_;
  std::map<const Remote*, std::unique_ptr<Evaluator>> resident_;
};

inline py::object samples_of(const Network& network, const Inputs& x, Index draws,
                             std::uint64_t seed) {
  const Architecture& architecture = network.architecture;
  const Matrix in = view_inputs(x);
  check_samples(architecture, in, draws);
  const auto evaluator = evaluator_for(network, in);
  const auto result =
      empty_beside(x, architecture.result_type(), draws * in.rows, architecture.outputs());
  interruptible(*evaluator,
                [&] { predict_samples(*evaluator, architecture, in, draws, seed, result.second); });
  return result.first;
}

}  // namespace rsg::python
