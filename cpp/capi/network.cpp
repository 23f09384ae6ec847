#include "capi/arrays.hpp"
#include "capi/options.hpp"
#include "io/disk.hpp"
#include "io/model_file.hpp"
#include "train/initial_weights.hpp"

using namespace rsg;
using namespace rsg::capi;

namespace {

std::unique_ptr<rsg_network> opened(io::AnyContents contents) {
  if (auto* ensemble = std::get_if<Ensemble>(&contents)) return handle_for(std::move(*ensemble));
  return handle_for(std::move(std::get<io::Contents>(contents).snapshot.network));
}

std::string file_of(const rsg_network* network) {
  return is_ensemble(network) ? io::encode(*network->ensemble) : io::encode(network_of(network));
}

}  // namespace

rsg_status rsg_network_create(const int64_t* widths, int64_t count,
                              const rsg_network_options* options, rsg_network** network) {
  return making(network, [&] {
    const Architecture architecture = architecture_from(widths, count, options);
    return handle_for(draw_network(architecture, architecture.notes->seed));
  });
}

rsg_status rsg_network_load(const char* path, rsg_network** network) {
  return making(network, [&] { return opened(io::load_any(&given("path", path))); });
}

rsg_status rsg_network_load_memory(const void* bytes, int64_t size, rsg_network** network) {
  return making(network, [&] { return opened(io::decode_any(source_of(bytes, size))); });
}

rsg_status rsg_network_save(const rsg_network* network, const char* path) {
  return guarded([&] { io::write_file(&given("path", path), file_of(network)); });
}

rsg_status rsg_network_save_memory(const rsg_network* network, void* bytes, int64_t capacity,
                                   int64_t* size) {
  return guarded([&] { hand_over(file_of(network), bytes, capacity, size); });
}

rsg_status rsg_network_share(const rsg_network* network, rsg_network** result) {
  return making(result, [&] { return std::make_unique<rsg_network>(given("network", network)); });
}

void rsg_network_free(rsg_network* network) { delete network; }

int64_t rsg_network_layers(const rsg_network* network) {
  if (is_ensemble(network)) return 1;
  return asking<int64_t>(-1, [&] { return network_of(network).architecture.depth(); });
}

int64_t rsg_network_width(const rsg_network* network, int64_t level) {
  return asking<int64_t>(-1, [&] {
    const Architecture& architecture = given("network", network).network->architecture;
    const Index layers = rsg_network_layers(network);
    check_range("level", level, 0, layers);
    if (level == layers) return architecture.outputs();
    return level == 0 ? architecture.inputs() : architecture.layers[level - 1].outputs;
  });
}

int64_t rsg_network_parameter_count(const rsg_network* network) {
  return asking<int64_t>(-1, [&] { return parameter_count(network_of(network).architecture); });
}

const char* rsg_network_metadata(const rsg_network* network) {
  if (is_ensemble(network)) return network->ensemble->metadata.c_str();
  return asking<const char*>(
      nullptr, [&] { return network_of(network).architecture.notes->metadata.c_str(); });
}

rsg_status rsg_network_standardized(const rsg_network* network, const rsg_matrix* x,
                                    const rsg_matrix* y, rsg_network** result) {
  return making(result, [&] {
    const Dataset data(examples(x, y, nullptr));
    return handle_for(standardized(network_of(network), data, y != nullptr));
  });
}

rsg_status rsg_network_get_parameters(const rsg_network* network, void* values, int32_t type,
                                      int64_t count) {
  return guarded([&] {
    const Network& own = network_of(network);
    Flat("values", own.architecture, values, type, count).write(own.parameters);
  });
}

rsg_status rsg_network_with_parameters(const rsg_network* network, const void* values, int32_t type,
                                       int64_t count, int32_t project, rsg_network** result) {
  return making(result, [&] {
    const Network& own = network_of(network);
    Network changed = Flat("values", own.architecture, values, type, count).network(project != 0);
    changed.seen = own.seen;
    return handle_for(std::move(changed));
  });
}

rsg_status rsg_count_outside(const rsg_network* network, const rsg_matrix* x, int64_t* count) {
  return guarded([&] {
    const Network& own = *given("network", network).network;
    const InputRange& seen = network->ensemble ? network->ensemble->seen : own.seen;
    given("count", count) = seen.count_outside(inputs_for(own.architecture, x));
  });
}
