// Zeroed memory that starts on a cache line.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

#include "base/portable.hpp"

namespace rsg {

class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index bytes);

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_.get());
  }
  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  struct Free {
    void operator()(void* memory) const;
  };
  std::unique_ptr<void, Free> memory_;
  Index bytes_ = 0;
};

// Elements from one row to the next: whole cache lines, so that rows hold whole vectors, and an odd
// number of them in all but the narrowest rows, so that a column falls in every set of the cache.
constexpr Index padded_stride(Index columns, Index element_bytes) {
  const Index lines = divide_up(columns * element_bytes, cache_line);
  return (lines > 2 ? lines | 1 : lines) * cache_line / element_bytes;
}

}  // namespace rsg
