#include "base/buffer.hpp"

#include <sys/mman.h>

#include <cstring>

#include "base/errors.hpp"

namespace rsg {

Buffer::Buffer(Index bytes) : bytes_(bytes) {
  // A step jumps between rows of large layers. On small pages, each jump would miss the TLB.
  constexpr Index huge_page = Index{2} << 20;
  const bool huge = bytes >= huge_page;
  const auto size = static_cast<std::size_t>(bytes);
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? huge_page : cache_line, size) != 0) throw OutOfMemory(bytes);
  memory_.reset(memory);
#ifdef MADV_HUGEPAGE
  if (huge) madvise(memory, size - size % huge_page, MADV_HUGEPAGE);  // only a hint
#endif
  if (size > 0) std::memset(memory, 0, size);
}

}  // namespace rsg
