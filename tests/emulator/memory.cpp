#include "memory.hpp"

#include <cstring>
#include <iterator>
#include <utility>

#include "failure.hpp"

namespace emulator {

Bytes fresh_bytes(std::size_t size, std::size_t alignment) {
  void* bytes = nullptr;
  if (posix_memalign(&bytes, alignment, size) != 0) return nullptr;
  return Bytes(std::memset(bytes, 0xFF, size));
}

void* Memory::allocate(int device, std::size_t size) {
  if (size == 0) return nullptr;
  Bytes bytes = size <= limit && live_ <= limit - size ? fresh_bytes(size, 256) : nullptr;
  require(bytes != nullptr, cudaErrorMemoryAllocation, "out of memory");
  void* const pointer = bytes.get();
  allocations_[reinterpret_cast<std::uintptr_t>(pointer)] = {std::move(bytes), size, device};
  live_ += size;
  return pointer;
}

void Memory::release(void* pointer) {
  const auto found = allocations_.find(reinterpret_cast<std::uintptr_t>(pointer));
  require(found != allocations_.end(), cudaErrorInvalidValue, "not the start of an allocation");
  live_ -= found->second.size;
  allocations_.erase(found);
}

const Allocation* Memory::find(const void* pointer, std::size_t size) const {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const auto& [start, allocation] = *std::prev(after);
  const bool inside = size <= allocation.size && address - start <= allocation.size - size;
  return inside ? &allocation : nullptr;
}

const Allocation& Memory::expect(const void* pointer, std::size_t size) const {
  const Allocation* const allocation = find(pointer, size);
  require(allocation != nullptr, cudaErrorInvalidValue, "not within one device allocation");
  return *allocation;
}

}  // namespace emulator
