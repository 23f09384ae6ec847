// An address in a GPU's memory. Host code can pass it on, but has no way to follow it.
#pragma once

#include <cstdint>

#include "base/portable.hpp"

namespace rsg::cuda {

struct Pointer {
  RSG_INLINE explicit operator bool() const { return address != 0; }
  RSG_INLINE Pointer operator+(Index bytes) const {
    return {address + static_cast<std::uintptr_t>(bytes)};
  }

  std::uintptr_t address = 0;
};

inline Pointer pointer_to(const void* remote) { return {reinterpret_cast<std::uintptr_t>(remote)}; }

}  // namespace rsg::cuda
