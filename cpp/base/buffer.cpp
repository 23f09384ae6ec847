#include "base/buffer.hpp"

#include <cstring>

#include "base/os.hpp"

namespace rsg {

Buffer::Buffer(Index bytes) : memory_(os::allocate(bytes)), bytes_(bytes) {
  if (!memory_) throw OutOfMemory(bytes);
  std::memset(memory_.get(), 0, static_cast<std::size_t>(bytes));
}

void Buffer::Free::operator()(void* memory) const { os::release(memory); }

}  // namespace rsg
