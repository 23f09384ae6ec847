// Files, as descriptions in JSON beside the core's objects.
#pragma once

#include "io/description.hpp"
#include "io/disk.hpp"
#include "io/model_file.hpp"
#include "models.hpp"

namespace rsg::python {

// An ensemble comes as its metadata, and a list of networks.
inline py::tuple opened(io::AnyContents any) {
  if (const auto* ensemble = std::get_if<Ensemble>(&any)) {
    py::list members;
    for (const auto& member : ensemble->members) members.append(member->copy());
    return py::make_tuple(ensemble->metadata, members, TrainerState{});
  }
  auto& contents = std::get<io::Contents>(any);
  Snapshot& saved = contents.snapshot;
  io::Json::Object description{{"run", contents.run.description}};
  if (contents.is_trainer) description["trainer"] = io::describe(saved.options);
  return py::make_tuple(io::Json(description).dump(), std::move(saved.network),
                        std::move(saved.state));
}

// It borrows the networks.
inline Ensemble ensemble_of(const std::vector<const Network*>& networks,
                            const std::string& metadata) {
  Ensemble::Members members;
  for (const Network* network : networks) members.emplace_back(network, [](const Network*) {});
  return {std::move(members), io::checked_metadata(metadata)};
}

inline void bind_files(py::module_& module) {
  module.def("check_ensemble",
             [](const std::vector<const Network*>& networks, const std::string& metadata) {
               const Ensemble ensemble = ensemble_of(networks, metadata);
               return std::pair(ensemble.metadata, columns_of(ensemble.seen));
             });
  module.def("encode_ensemble", [](const std::vector<const Network*>& networks,
                                   const std::string& metadata) {
    return py::bytes(unlocked([&] { return io::encode(ensemble_of(networks, metadata)); }));
  });
  module.def("encode_network", [](const Network& network) {
    return py::bytes(unlocked([&] { return io::encode(network); }));
  });
  module.def("encode_trainer",
             [](const Network& network, const TrainerOptions& options, const TrainerState& state) {
               return py::bytes(unlocked([&] { return io::encode(network, options, state); }));
             });
  module.def("decode", [](const py::bytes& data) {
    const io::Source source = io::Source::in_memory(data);
    return opened(unlocked([&] { return io::decode_any(source); }));
  });
  module.def("load", [](const std::string& path) {
    return opened(unlocked([&] { return io::load_any(path); }));
  });
  module.def("write_file", [](const std::string& path, const py::bytes& data) {
    const std::string_view bytes = data;
    unlocked([&] { io::write_file(path, bytes); });
  });
}

}  // namespace rsg::python
