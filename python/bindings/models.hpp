// Architectures, networks and data sets.
#pragma once

#include <map>

#include "cpu/backend.hpp"
#include "devices.hpp"
#include "io/description.hpp"
#include "train/inference.hpp"
#include "train/initial_weights.hpp"

namespace rsg::python {

using IndexArray = py::array_t<Index, py::array::c_style>;

inline py::object values_after(Evaluator& evaluator, const Architecture& architecture,
                               const Inputs& x, Index layers) {
  return filled(x, architecture.type, 1, architecture.layers[layers - 1].outputs,
                [&](const Matrix& in, const OutputMatrix& out) {
                  predict(evaluator, architecture, in, layers, out);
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
    py::array result(dtype_of(architecture.type), {in.rows, architecture.outputs()});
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
  return filled(x, architecture.type, architecture.outputs(), architecture.inputs(),
                [&](const Matrix& in, const OutputMatrix& out) {
                  jacobian(*evaluator, architecture, in, out);
                });
}

inline py::object samples_of(const Network& network, const Inputs& x, Index draws,
                             std::uint64_t seed, const py::object& poll) {
  const Architecture& architecture = network.architecture;
  const Matrix in = view_inputs(x);
  check_samples(architecture, in, draws);
  const auto evaluator = evaluator_for(network, in);
  const auto result = empty_beside(x, architecture.type, draws * in.rows, architecture.outputs());
  paced(poll, [&](Pacer& pacer) {
    predict_samples(*evaluator, architecture, in, draws, seed, result.second, pacer);
  });
  return result.first;
}

// Shifts and scales, or the lowest and the highest values.
using Columns = std::optional<std::pair<std::vector<double>, std::vector<double>>>;

inline SharedScaling scaling_from(const char* name, const Columns& columns) {
  return columns ? std::make_shared<Scaling>(name, columns->first, columns->second) : nullptr;
}

inline Columns columns_of(const SharedScaling& scaling) {
  return scaling ? Columns({scaling->shift, scaling->scale}) : std::nullopt;
}

inline Columns columns_of(const InputRange& range) {
  return range.known() ? Columns({range.lowest(), range.highest()}) : std::nullopt;
}

inline void bind_architecture(const py::module_& module) {
  py::class_<Layer>(module, "Layer")
      .def_readonly("keep", &Layer::keep)
      .def_readonly("box", &Layer::box)
      .def_readonly("max_norm", &Layer::max_norm);

  py::class_<Architecture>(module, "Architecture")
      .def_static(
          "network",
          [](const std::vector<Index>& widths, const std::string& activation,
             const std::string& output, const std::optional<std::string>& loss,
             const PerLayer& keep, const std::string& mask_per, const std::optional<PerLayer>& box,
             const std::optional<PerLayer>& max_norm, bool bias, const std::string& dtype) {
            return Architecture(NetworkOptions{widths, activation, output, loss, keep, mask_per,
                                               box, max_norm, bias, dtype});
          })
      .def_static("autoencoder",
                  [](Index visible, Index hidden, const std::string& activation,
                     const std::string& output, double keep, std::optional<double> box,
                     std::optional<double> max_norm, bool bias, const std::string& dtype) {
                    return Architecture(AutoencoderOptions{visible, hidden, activation, output,
                                                           keep, box, max_norm, bias, dtype});
                  })
      .def("scaled",
           [](const Architecture& self, const Columns& x, const Columns& y) {
             return self.scaled(scaling_from("x", x), scaling_from("y", y));
           })
      .def("noted",
           [](const Architecture& self, std::uint64_t seed, const std::string& metadata) {
             return self.noted(seed, io::checked_metadata(metadata));
           })
      .def("describe", [](const Architecture& self) { return io::Json(io::describe(self)).dump(); })
      .def_property_readonly("seed", [](const Architecture& self) { return self.notes->seed; })
      .def_property_readonly("metadata",
                             [](const Architecture& self) { return self.notes->metadata; })
      .def_property_readonly("x_scaling",
                             [](const Architecture& self) { return columns_of(self.x_scaling); })
      .def_property_readonly(
          "y_scaling",
          [](const Architecture& self) { return columns_of(self.tied ? nullptr : self.y_scaling); })
      .def_property_readonly("inputs", &Architecture::inputs)
      .def_property_readonly("weights", &Architecture::weights)
      .def_readonly("layers", &Architecture::layers)
      .def_property_readonly("loss", [](const Architecture& self) { return self.objective.loss; })
      .def("check_masks", [](const Architecture& self, const Arrays& masks,
                             Index rows) { check_masks(self, view(masks), rows); })
      .def("check_inputs",
           [](const Architecture& self, const Inputs& x) {
             const Matrix in = view_inputs(x);
             check_inputs(self, in, all_rows(in));
           })
      .def("check_options", [](const Architecture& self, const TrainerOptions& options) {
        layer_rates(self, options.learning_rate);
        check_options(self, options);
      });
}

inline void bind_network(const py::module_& module) {
  py::class_<Predictor>(module, "Predictor")
      .def(py::init<const Network&>(), py::keep_alive<1, 2>())
      .def("predict", &Predictor::outputs);

  py::class_<Network>(module, "Network")
      .def_static(
          "drawn",
          [](const Architecture& architecture) {
            return unlocked([&] { return draw_network(architecture, architecture.notes->seed); });
          })
      .def_static("given",
                  [](const Architecture& architecture, const Arrays& weights, const Arrays& biases,
                     bool project, const Columns& seen) {
                    Network network =
                        make_network(architecture, view(weights), view(biases), project);
                    if (seen) network.seen = {architecture.inputs(), seen->first, seen->second};
                    return network;
                  })
      .def_readonly("architecture", &Network::architecture)
      .def("parameters",
           [](const Network& self) { return copy_of(self.architecture, self.parameters); })
      .def_property_readonly("seen", [](const Network& self) { return columns_of(self.seen); })
      .def("transform",
           [](const Network& self, const Inputs& x, Index layer) {
             return values_after(*evaluator_for(self, view_inputs(x)), self.architecture, x,
                                 layers_through_hidden(self.architecture, layer));
           })
      .def("values_after",
           [](const Network& self, const Inputs& x, Index layers, Index threads) {
             check_range("layers", layers, 1, self.architecture.depth());
             check_range("threads", threads, 1, most_threads);
             const Device device =
                 device_for(device_of(view_inputs(x)), machine().limited_to(threads));
             return values_after(*device.make_evaluator(self), self.architecture, x, layers);
           })
      .def("standardized",
           [](const Network& self, const Dataset& data, bool must_scale_y) {
             return unlocked([&] { return standardized(self, data, must_scale_y); });
           })
      .def("predict_samples", &samples_of)
      .def("jacobian", &jacobian_of)
      .def("evaluate",
           [](const Network& self, const Inputs& x, const OptionalArray& y,
              const OptionalArray& weight) {
             const Examples examples = view(x, y, weight);
             const auto evaluator = evaluator_for(self, examples.x);
             return unlocked([&] { return evaluate(*evaluator, self.architecture, examples); });
           })
      .def("gradient", [](const Network& self, const Inputs& x, const OptionalArray& y,
                          const OptionalArray& weight, const std::optional<Arrays>& masks) {
        const Examples examples = view(x, y, weight);
        const auto given = view(masks);
        const auto evaluator = evaluator_for(self, examples.x);
        Parameters gradient(self.architecture);
        const double loss = unlocked([&] {
          return differentiate(*evaluator, self.architecture, examples, given, gradient);
        });
        return std::pair(loss, copy_of(self.architecture, gradient));
      });
}

// The Python class keeps the arrays alive.
inline void bind_dataset(const py::module_& module) {
  py::class_<Dataset>(module, "Dataset")
      .def(py::init([](const Inputs& x, const OptionalArray& y, const OptionalArray& weight) {
        const Examples examples = view(x, y, weight);
        return unlocked([&] { return std::make_unique<Dataset>(examples); });
      }))
      .def("subset",
           [](const Dataset& self, const IndexArray& rows) {
             return std::make_unique<Dataset>(self, std::span(rows.data(), rows.size()));
           })
      .def("__len__", &Dataset::size)
      .def_property_readonly(
          "device", [](const Dataset& self) { return device_of(self.batch().examples.x).name(); })
      .def("check_for", &Dataset::check_for)
      .def("target_range",
           [](const Dataset& self) {
             return std::pair(self.targets().lowest, self.targets().highest);
           })
      .def("range", [](const Dataset& self) { return columns_of(self.range()); })
      .def("counted", [](const Dataset& self) { return self.batch().rows.count; })
      .def("rows", [](const Dataset& self) {
        const RowSet rows = self.batch().rows;
        IndexArray result(rows.count);
        Index* out = result.mutable_data();
        for (Index position = 0; position < rows.count; ++position) out[position] = rows[position];
        return result;
      });
}

}  // namespace rsg::python
