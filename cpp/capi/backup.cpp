#include "capi/backup.hpp"

#include <cstring>

namespace rsg::capi {
namespace {

// After it come a rate for each layer, the inputs' range, the parameters and the moments.
struct Header {
  Index updates;
  std::optional<Index> threads;
  DeviceId device;
  bool one_rate;
};

template <class T>
void write(std::byte*& to, std::span<const T> values) {
  std::memcpy(to, values.data(), values.size_bytes());
  to += values.size_bytes();
}

template <class T>
void read(const std::byte*& from, std::span<T> values) {
  std::memcpy(values.data(), from, values.size_bytes());
  from += values.size_bytes();
}

std::vector<double> read_list(const std::byte*& from, Index count) {
  std::vector<double> values(count);
  read<double>(from, values);
  return values;
}

}  // namespace

void back_up(Trainer& trainer, std::byte* bytes) {
  const TrainerOptions& options = trainer.options();
  const auto* rates = std::get_if<std::vector<double>>(&options.learning_rate);
  const Header header{trainer.updates(), options.threads, options.device, rates == nullptr};
  write<Header>(bytes, {&header, 1});
  for (Index l = 0; l < trainer.architecture().matrices(); ++l) {
    const double rate = rates != nullptr ? (*rates)[l] : std::get<double>(options.learning_rate);
    write<double>(bytes, {&rate, 1});
  }
  write<double>(bytes, trainer.seen().lowest());
  write<double>(bytes, trainer.seen().highest());
  write(bytes, trainer.backend().parameters().bytes());
  for (const Parameters& moment : trainer.backend().moments()) write(bytes, moment.bytes());
}

Index backup_size(const Architecture& architecture, const TrainerOptions& options) {
  const Index each =
      Parameters::lay_out(architecture).back().end() * bytes_of_element(architecture.type);
  return bytes_of<Header> +
         bytes_of<double> * (architecture.matrices() + 2 * architecture.inputs()) +
         each * (1 + options.optimizer.moments);
}

void restore(const std::byte* bytes, Snapshot& earlier) {
  const Architecture& architecture = earlier.network.architecture;
  Header header{};
  read<Header>(bytes, {&header, 1});
  earlier.state.updates = header.updates;
  earlier.options.threads = header.threads;
  earlier.options.device = header.device;
  const std::vector<double> rates = read_list(bytes, architecture.matrices());
  earlier.options.learning_rate = header.one_rate ? PerLayer(rates[0]) : rates;
  const std::vector<double> lowest = read_list(bytes, architecture.inputs());
  const std::vector<double> highest = read_list(bytes, architecture.inputs());
  if (lowest[0] <= highest[0]) earlier.network.seen = {architecture.inputs(), lowest, highest};
  read(bytes, earlier.network.parameters.bytes());
  for (Parameters& moment : earlier.state.moments) read(bytes, moment.bytes());
}

}  // namespace rsg::capi
