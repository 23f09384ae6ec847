// Device memory is host memory that the emulator keeps a list of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>

namespace emulator {

struct Free {
  void operator()(void* bytes) const { std::free(bytes); }
};
using Bytes = std::unique_ptr<void, Free>;

// Exactly `size` bytes, so that a sanitizer sees any overrun, all NaN as floats. Null on failure.
Bytes fresh_bytes(std::size_t size, std::size_t alignment);

struct Allocation {
  Bytes bytes;
  std::size_t size;
  int device;
};

class Memory {
 public:
  void* allocate(int device, std::size_t size);
  void release(void* pointer);
  // The allocation that holds all of the range, or null. An empty range may lie at its end.
  [[nodiscard]] const Allocation* find(const void* pointer, std::size_t size) const;
  // The same, but there must be one.
  const Allocation& expect(const void* pointer, std::size_t size) const;  // NOLINT(*-nodiscard)
  [[nodiscard]] std::size_t live() const { return live_; }

  std::size_t limit = std::size_t{4} << 30;

 private:
  std::map<std::uintptr_t, Allocation> allocations_;
  std::size_t live_ = 0;
};

}  // namespace emulator
