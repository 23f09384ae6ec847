// rsgcore._core: arrays in, arrays out. python/rsgcore/_core.pyi describes it.
#include <pybind11/stl.h>

#include "arrays.hpp"
#include "cpu/backend.hpp"
#include "gil.hpp"
#include "train/initial_weights.hpp"
#include "train/trainer.hpp"

namespace rsg::python {
namespace {

using OptionalArray = std::optional<py::array>;
using IndexArray = py::array_t<Index, py::array::c_style>;

// Python changes the environment only with the lock held, so this is called with it held too.
cpu::Machine machine() { return cpu::Machine::from_environment(); }

// Calls `fill(x, out)` without the lock, on a new array with this many columns.
template <class Fill>
py::array filled(const py::array& x, const Architecture& architecture, Index columns,
                 const Fill& fill) {
  const Matrix in = view(x);
  py::array result(dtype_of(architecture.type), {in.rows, columns});
  const OutputMatrix out = output_view(result);
  unlocked([&] { fill(in, out); });
  return result;
}

py::array values_after(const Network& network, const py::array& x, Index layers) {
  const Architecture& architecture = network.architecture;
  const auto evaluator = cpu::make_evaluator(network, machine());
  return filled(x, architecture, architecture.layers[layers - 1].outputs,
                [&](const Matrix& in, const OutputMatrix& out) {
                  predict(*evaluator, architecture, in, layers, out);
                });
}

void bind_architecture(const py::module_& module) {
  py::class_<Layer>(module, "Layer")
      .def_readonly("keep", &Layer::keep)
      .def_readonly("box", &Layer::box);

  py::class_<Architecture>(module, "Architecture")
      .def(py::init([](const std::vector<Index>& widths, const std::string& activation,
                       const std::string& output, const std::optional<std::string>& loss,
                       const PerLayer& keep, const std::string& mask_per,
                       const std::optional<PerLayer>& box, bool bias, const std::string& dtype) {
        return Architecture({widths, activation, output, loss, keep, mask_per, box, bias, dtype});
      }))
      .def_readonly("layers", &Architecture::layers)
      .def_property_readonly("loss", [](const Architecture& self) { return self.objective.loss; })
      .def("check_masks", [](const Architecture& self, const Arrays& masks,
                             Index rows) { check_masks(self, view(masks), rows); })
      .def("check_inputs",
           [](const Architecture& self, const py::array& x) {
             check_inputs(self, view(x), all_rows(view(x)));
           })
      .def("check_options", &check_options);
}

void bind_network(const py::module_& module) {
  py::class_<Network>(module, "Network")
      .def_static("drawn",
                  [](const Architecture& architecture, std::uint64_t seed) {
                    return unlocked([&] { return draw_network(architecture, seed); });
                  })
      .def_static("given",
                  [](const Architecture& architecture, const Arrays& weights, const Arrays& biases,
                     bool project) {
                    return make_network(architecture, view(weights), view(biases), project);
                  })
      .def_readonly("architecture", &Network::architecture)
      .def("parameters", [](const Network& self) { return copy_of(self.parameters); })
      .def("predict",
           [](const Network& self, const py::array& x) {
             return values_after(self, x, self.architecture.depth());
           })
      .def("transform",
           [](const Network& self, const py::array& x, Index layer) {
             return values_after(self, x, layers_through_hidden(self.architecture, layer));
           })
      .def("evaluate",
           [](const Network& self, const py::array& x, const py::array& y,
              const OptionalArray& weight) {
             const Examples examples = view(x, y, weight);
             const auto evaluator = cpu::make_evaluator(self, machine());
             return unlocked([&] { return evaluate(*evaluator, self.architecture, examples); });
           })
      .def("sampled_loss",
           [](const Network& self, const Dataset& data, Index most_rows) {
             const auto evaluator = cpu::make_evaluator(self, machine());
             return unlocked(
                 [&] { return sampled_loss(*evaluator, self.architecture, data, most_rows); });
           })
      .def("gradient", [](const Network& self, const py::array& x, const py::array& y,
                          const OptionalArray& weight, const std::optional<Arrays>& masks) {
        const Examples examples = view(x, y, weight);
        const auto given = view(masks);
        const auto evaluator = cpu::make_evaluator(self, machine());
        Parameters gradient(self.architecture);
        const double loss = unlocked([&] {
          return differentiate(*evaluator, self.architecture, examples, given, gradient);
        });
        return std::pair(loss, copy_of(gradient));
      });
}

// The Python class keeps the arrays alive.
void bind_dataset(const py::module_& module) {
  py::class_<Dataset>(module, "Dataset")
      .def(py::init([](const py::array& x, const py::array& y, const OptionalArray& weight) {
        const Examples examples = view(x, y, weight);
        return unlocked([&] { return std::make_unique<Dataset>(examples); });
      }))
      .def("subset",
           [](const Dataset& self, const IndexArray& rows) {
             return std::make_unique<Dataset>(self, std::span(rows.data(), rows.size()));
           })
      .def("__len__", &Dataset::size)
      .def("check_for", &Dataset::check_for)
      .def("rows", [](const Dataset& self) {
        const RowSet rows = self.batch().rows;
        IndexArray result(rows.count);
        Index* out = result.mutable_data();
        for (Index position = 0; position < rows.count; ++position) out[position] = rows[position];
        return result;
      });
}

void bind_options(const py::module_& module) {
  py::class_<TrainerOptions>(module, "TrainerOptions")
      .def(py::init<PerLayer, Index, std::uint64_t, std::optional<Index>>());

  py::class_<Schedule>(module, "Schedule").def(py::init<>()).def_static("power", &Schedule::power);

  py::class_<Stopping>(module, "Stopping")
      .def_static("uniform", &Stopping::uniform)
      .def_static("tail", &Stopping::tail)
      .def_static("step_weighted", &Stopping::step_weighted)
      .def_static("gamma", &Stopping::gamma)
      .def_static("custom", &Stopping::custom);
}

void bind_trainer(const py::module_& module) {
  py::class_<Trainer>(module, "Trainer")
      .def(py::init([](const Network& network, const TrainerOptions& options,
                       const Schedule& schedule, Index updates) {
        const BackendFactory factory = cpu::backend_factory(machine());
        return unlocked([&] {
          return std::make_unique<Trainer>(network, options, schedule, factory, updates);
        });
      }))
      .def("run",
           [](Trainer& self, const Dataset& data, Index iterations, const py::object& poll) {
             const bool polled = !poll.is_none();
             Unlocked().run([&](Unlocked& python) {
               self.run(data, iterations,
                        polled ? Trainer::Poll([&] { python.call(poll); }) : nullptr);
             });
           })
      .def("step",
           [](Trainer& self, const py::array& x, const py::array& y, const OptionalArray& weight,
              const std::optional<Arrays>& masks) {
             const Examples examples = view(x, y, weight);
             const auto given = view(masks);
             return unlocked([&] { return self.step(examples, given); });
           })
      .def("predict",
           [](Trainer& self, const py::array& x) {
             return filled(
                 x, self.architecture(), self.architecture().outputs(),
                 [&](const Matrix& in, const OutputMatrix& out) { self.predict(in, out); });
           })
      .def("network", &Trainer::network)
      .def("set_learning_rate", &Trainer::set_learning_rate)
      .def("draw_stop",
           [](Trainer& self, const Stopping& stopping, Index iterations) {
             return unlocked([&] { return self.draw_stop(stopping, iterations); });
           })
      .def_property_readonly("updates", &Trainer::updates);
}

void bind_machine(py::module_& module) {
  module.def("instruction_set", [] { return machine().instruction_set->name; });
  module.def("threads", [] { return machine().threads(); });
  module.def("available_instruction_sets", [] {
    std::vector<std::string> names;
    for (const auto* set : cpu::available_instruction_sets()) names.emplace_back(set->name);
    return names;
  });
}

// pybind11 maps the rest: invalid_argument to ValueError, bad_alloc to MemoryError and Busy to
// RuntimeError.
void translate(std::exception_ptr failure) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Divergence& divergence) {
    const py::object type = py::module_::import("rsgcore._errors").attr("DivergenceError");
    py::set_error(type, type(divergence.what(), divergence.iteration));
  }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.attr("version") = RSG_VERSION;
  py::register_local_exception_translator(translate);
  bind_options(module);
  bind_architecture(module);
  bind_network(module);
  bind_dataset(module);
  bind_trainer(module);
  bind_machine(module);
}

}  // namespace rsg::python
