// Which processor computes, or holds an array.
#pragma once

#include <string>

namespace rsg {

struct DeviceId {
  // From "cpu", "cuda" or "cuda:N".
  static DeviceId named(const std::string& name);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_cpu() const { return gpu < 0; }
  bool operator==(const DeviceId&) const = default;

  int gpu = -1;
};

}  // namespace rsg
