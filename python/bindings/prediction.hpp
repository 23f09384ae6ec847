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

// Predicts a few rows in less time than it takes to make a workspace or to give up the lock. So it
// keeps the one, and holds the other, which also keeps out other threads. For rows on a GPU, it
// keeps the weights there.
class Predictor {
 public:
  explicit Predictor(const Network& network) : network_(network) {}

  py::object outputs(const Inputs& x) {
    const Architecture& architecture = network_.architecture;
    const Matrix in = view_inputs(x);
    if (in.remote != nullptr) return on_gpu(x, in);
    if (in.rows > most_rows || in.rows * architecture.weights() > most_work)
      return values_after(*evaluator_for(network_, in), architecture, x, architecture.depth());
    py::array result(dtype_of(architecture.result_type()), {in.rows, architecture.outputs()});
    if (const cpu::InstructionSet* set = machine().instruction_set; set != set_) {
      evaluator_ = cpu::make_evaluator(network_, {set, 1});
      set_ = set;
    }
    predict(*evaluator_, architecture, in, architecture.depth(), output_view(result));
    return result;
  }

 private:
  static constexpr Index most_rows = 32;
  static constexpr Index most_work = 500'000;  // multiply-adds

  // The evaluator is taken out while it works, so a second thread makes one of its own.
  py::object on_gpu(const Inputs& x, const Matrix& in) {
    std::unique_ptr<Evaluator> evaluator = std::move(resident_[in.remote]);
    if (!evaluator) evaluator = evaluator_for(network_, in);
    py::object result =
        values_after(*evaluator, network_.architecture, x, network_.architecture.depth());
    resident_[in.remote] = std::move(evaluator);
    return result;
  }

  const Network& network_;
  const cpu::InstructionSet* set_ = nullptr;
  std::unique_ptr<Evaluator> evaluator_;
  std::map<const Remote*, std::unique_ptr<Evaluator>> resident_;
};

inline py::object jacobian_of(const Network& network, const Inputs& x) {
  const Architecture& architecture = network.architecture;
  check_inputs(architecture, view_inputs(x), {});  // before a result of the wrong size is allocated
  const auto evaluator = evaluator_for(network, view_inputs(x));
  return filled(x, architecture.result_type(), architecture.outputs(), architecture.inputs(),
                [&](const Matrix& in, const OutputMatrix& out) {
                  interruptible(*evaluator, [&] { jacobian(*evaluator, architecture, in, out); });
                });
}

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
