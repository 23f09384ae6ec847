// Whole runs, their checkpoints, and the parts of pretraining.
#pragma once

#include <pybind11/stl.h>

#include "io/checkpoint.hpp"
#include "io/disk.hpp"
#include "models.hpp"
#include "train/pretraining.hpp"
#include "train/rate_search.hpp"

namespace rsg::python {

inline Arrays columns_of(const std::vector<Point>& points) {
  const auto column = [&]<class T>(T Point::* member) {
    py::array_t<T> array(std::ssize(points));
    std::ranges::transform(points, array.mutable_data(), member);
    return array;
  };
  return {column(&Point::updates), column(&Point::seconds), column(&Point::loss),
          column(&Point::gradient_norm2), column(&Point::validation_loss)};
}

inline Device device_of(const TrainerOptions& options) {
  return device_for(options.device, machine().limited_to(options.threads));
}

inline auto parts_of(Snapshot at) {
  return std::tuple(std::move(at.network), io::describe(at.options).dump(), std::move(at.state));
}

inline void bind_results(const py::module_& module) {
  py::class_<RunResult>(module, "RunResult")
      .def("take_snapshot", [](RunResult& self) { return parts_of(std::move(self.at.snapshot)); })
      .def_property_readonly("validation_loss", [](const RunResult& self) { return self.at.loss; })
      .def_property_readonly("history",
                             [](const RunResult& self) { return columns_of(self.history); })
      .def_readonly("stopping", &RunResult::stopping)
      .def_readonly("stopped_at", &RunResult::stopped_at)
      .def_readonly("learning_rate", &RunResult::learning_rate)
      .def_readonly("gradient_norm2", &RunResult::gradient_norm2)
      .def_readonly("loss", &RunResult::loss)
      .def_readonly("log_evidence", &RunResult::log_evidence)
      .def_property_readonly("ended_by",
                             [](const RunResult& self) { return name_of(self.ended_by); })
      .def_readonly("harm", &RunResult::harm);
}

inline void bind_runs(py::module_& module) {
  bind_results(module);
  module.attr("most_iterations") = most_iterations;

  py::class_<RunPlan>(module, "RunPlan")
      .def(py::init<TrainerOptions, bool, Index, std::vector<std::optional<Stopping>>,
                    std::optional<Index>, std::optional<Index>, std::optional<double>, bool, bool,
                    bool, bool>())
      .def("stops", [](const RunPlan& self, const Architecture& architecture) {
        std::vector<std::pair<std::optional<Index>, Index>> stops;
        for (const Stop& stop : unlocked([&] { return self.stops(architecture); }))
          stops.emplace_back(stop.stopped_at, stop.updates);
        return stops;
      });

  py::class_<Method, std::shared_ptr<Method>>(module, "Method")
      .def_property_readonly("updates", &Method::updates)
      .def("snapshot", [](Method& self) { return parts_of(self.snapshot()); });

  py::class_<Run>(module, "Run")
      .def(py::init([](const Network& network, const Dataset& data, const Dataset* validation,
                       const RunPlan& plan, const std::optional<std::string>& checkpoint) {
        const Device device = device_of(plan.options);
        return unlocked([&] {
          std::optional<RunState> earlier;
          if (checkpoint) earlier = io::load_checkpoint(*checkpoint, network.architecture);
          return std::make_unique<Run>(network, data, validation, plan, device, std::move(earlier));
        });
      }))
      .def(
          "advance",
          [](Run& self, const py::object& poll, Index until) {
            constexpr std::array names{"began", "resumed", "point", "reached", "finished"};
            const auto event =
                paced(poll, [&](Pacer& pacer) { return self.advance(pacer, until); });
            return names.at(static_cast<std::size_t>(event));
          },
          py::arg("poll"), py::arg("until") = most_iterations)
      .def("answer", &Run::answer)
      .def_property_readonly("trainer", &Run::trainer)
      .def_property_readonly("method", &Run::method)
      .def_property_readonly("planned", &Run::planned)
      .def("history",
           [](Run& self, const py::object& poll) {
             return columns_of(paced(poll, [&](Pacer& pacer) { return self.history(pacer); }));
           })
      .def("take_results", &Run::take_results)
      .def("so_far", [](Run& self) { return unlocked([&] { return self.so_far(); }); })
      .def("save", [](const Run& self, const std::string& path, const std::string& identity) {
        unlocked([&] {
          if (const auto state = self.state())
            io::write_file(path, io::encode_checkpoint(*state, io::Json::parse(identity)));
        });
      });

  module.def("choose_rate", [](const Network& network, const Dataset& data, const RunPlan& plan,
                               const py::object& poll) {
    const Device device = device_of(plan.options);
    return paced(poll,
                 [&](Pacer& pacer) { return choose_rate(network, data, plan, device, pacer); });
  });
  module.def("layers_to_pretrain", &layers_to_pretrain);
  module.def("layer_autoencoder", &layer_autoencoder);
  module.def("with_encoder", &with_encoder);
  module.def("encode_rows", [](const Network& autoencoder, const Dataset& data) {
    const Architecture& architecture = autoencoder.architecture;
    py::array codes(dtype_of(architecture.type),
                    {data.batch().rows.count, architecture.layers[0].outputs});
    const OutputMatrix out = output_view(codes);
    const EvaluatorFactory factory = cpu::evaluator_factory(machine());
    interruptible([&](Pacer& pacer) { encode_rows(autoencoder, data, factory, out, pacer); });
    return codes;
  });
}

}  // namespace rsg::python
