// Files, as descriptions in JSON beside the core's objects.
#pragma once

#include "io/description.hpp"
#include "io/disk.hpp"
#include "io/model_file.hpp"
#include "models.hpp"

namespace rsg::python {

// By name: the type, the shape and the bytes.
using RawTensors = std::map<std::string, std::tuple<std::string, std::vector<Index>, py::bytes>>;

inline py::tuple opened(io::Contents contents) {
  Snapshot& saved = contents.snapshot;
  io::Json::Object description{{"run", contents.run.description}};
  if (contents.is_trainer) description["trainer"] = io::describe(saved.options);
  RawTensors tensors;
  for (const auto& [name, tensor] : contents.run.tensors)
    tensors[name] = {tensor.dtype, tensor.shape, py::bytes(tensor.bytes)};
  return py::make_tuple(io::Json(description).dump(), std::move(saved.network),
                        std::move(saved.state), tensors);
}

inline void bind_files(py::module_& module) {
  module.def("encode_network", [](const Network& network) {
    return py::bytes(unlocked([&] { return io::encode(network); }));
  });
  module.def("encode_trainer", [](const Network& network, const TrainerOptions& options,
                                  const TrainerState& state, const std::string& run,
                                  const RawTensors& tensors) {
    io::Attachment attachment{io::Json::parse(run), {}};
    for (const auto& [name, parts] : tensors)
      attachment.tensors[name] = {std::get<0>(parts), std::get<1>(parts), std::get<2>(parts)};
    return py::bytes(unlocked([&] { return io::encode(network, options, state, attachment); }));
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
