// A run's history, and its state as plain numbers for a checkpoint.
#pragma once

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "train/recorder.hpp"

namespace rsg::python {

// A row for each point; the spacing; and the sum and the count of the losses since the last point.
using RecorderState = std::tuple<std::vector<std::array<double, 5>>, Index, double, Index>;

inline RecorderState plain(const Recorder::State& state) {
  std::vector<std::array<double, 5>> rows;
  rows.reserve(state.points.size());
  for (const auto& [updates, seconds, loss, gradient, validation] : state.points)
    rows.push_back({static_cast<double>(updates), seconds, loss, gradient, validation});
  return {rows, state.every, state.losses.sum, state.losses.batches};
}

inline Recorder::State restored(const RecorderState& plain) {
  const auto& [rows, every, sum, batches] = plain;
  Recorder::State state{{}, every, {sum, batches}};
  for (const auto& [updates, seconds, loss, gradient, validation] : rows)
    state.points.push_back({std::llround(updates), seconds, loss, gradient, validation});
  return state;
}

inline void bind_recorder(const py::module_& module) {
  py::class_<Recorder>(module, "Recorder")
      .def(py::init([](Trainer& trainer, const Dataset& data, const Dataset* validation,
                       Index planned, std::optional<Index> every,
                       const std::optional<RecorderState>& earlier, const py::object& poll) {
             const Recorder::State state = earlier ? restored(*earlier) : Recorder::State{};
             return paced(poll, [&](Pacer& pacer) {
               return std::make_unique<Recorder>(trainer, data, validation, planned, every, pacer,
                                                 earlier ? &state : nullptr);
             });
           }),
           py::keep_alive<1, 2>())
      .def_static("check", &Recorder::check)
      .def("run_to",
           [](Recorder& self, Index updates, const py::object& poll) {
             paced(poll, [&](Pacer& pacer) { self.run_to(updates, pacer); });
           })
      .def("state", [](const Recorder& self) { return plain(self.state()); })
      .def_property_readonly("spacing", &Recorder::spacing)
      .def("validation_loss",
           [](Recorder& self, const py::object& poll) {
             return paced(poll, [&](Pacer& pacer) { return self.latest(pacer).validation_loss; });
           })
      .def("history", [](Recorder& self, bool to_now, const py::object& poll) {
        const std::vector<Point> points = paced(
            poll, [&](Pacer& pacer) { return to_now ? self.history(pacer) : self.state().points; });
        const auto column = [&]<class T>(T Point::* member) {
          py::array_t<T> array(std::ssize(points));
          std::ranges::transform(points, array.mutable_data(), member);
          return array;
        };
        return Arrays{column(&Point::updates), column(&Point::seconds), column(&Point::loss),
                      column(&Point::gradient_norm2), column(&Point::validation_loss)};
      });
}

}  // namespace rsg::python
