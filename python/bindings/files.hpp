// Files, as descriptions in JSON beside the core's objects.
#pragma once

#include "io/description.hpp"
#include "io/disk.hpp"
#include "io/model_file.hpp"
#include "models.hpp"

namespace rsg::python {

inline py::tuple opened(io::Contents contents) {
  Snapshot& saved = contents.snapshot;
  io::Json::Object description{{"run", contents.run.description}};
  if (contents.is_trainer) description["trainer"] = io::describe(saved.options);
  return py::make_tuple(io::Json(description).dump(), std::move(saved.network),
                        std::move(saved.state));
}

inline void bind_files(py::module_& module) {
  module.def("encode_network", [](const Network& network) {
    return py::bytes(unlocked([&] { return io::encode(network); }));
  });
  module.def("encode_trainer",
             [](const Network& network, const TrainerOptions& options, const TrainerState& state) {
               return py::bytes(unlocked([&] { return io::encode(network, options, state); }));
             });
  module.def("decode", [](const py::bytes& data) {
    const io::Source source = io::Source::in_memory(data);
    return opened(unlocked([&] { return io::decode(source); }));
  });
  module.def("load", [](const std::string& path) {
    return opened(unlocked([&] { return io::load(path); }));
  });
  module.def("write_file", [](const std::string& path, const py::bytes& data) {
    const std::string_view bytes = data;
    unlocked([&] { io::write_file(path, bytes); });
  });
}

}  // namespace rsg::python
