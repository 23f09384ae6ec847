#include "base/device_id.hpp"

#include <charconv>

#include "base/errors.hpp"

namespace rsg {

DeviceId DeviceId::named(const std::string& name) {
  if (name == "cpu") return {};
  if (name == "cuda") return {0};
  const std::string prefix = "cuda:";
  DeviceId id;
  if (name.starts_with(prefix))
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), id.gpu);
  if (id.name() != name)
    refuse(Option{"device"}, R"( must be "cpu", "cuda" or a numbered GPU such as "cuda:1", not ")",
           name, '"');
  return id;
}

std::string DeviceId::name() const { return is_cpu() ? "cpu" : text("cuda:", gpu); }

}  // namespace rsg
