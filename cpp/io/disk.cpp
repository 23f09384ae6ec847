#include "io/disk.hpp"

#include <cerrno>

namespace rsg::io {
namespace {

void check_name(const std::string& path) {
  if (path.find('\0') != std::string::npos) refuse("path has a null character");
  if (path.empty()) throw FileError(ENOENT, path);
}

}  // namespace

Source open_file(const std::string& path) {
  check_name(path);
  const os::OpenFile file = os::open_file(path);
  const auto read = [file](Index offset, Index count) {
    std::string bytes(count, '\0');
    for (Index done = 0; done < count;) {
      const Index got =
          file.read(offset + done, &bytes[done], smaller(count - done, os::most_at_once));
      if (got == 0) refuse("it was cut short while it was being read");
      done += got;
    }
    return bytes;
  };
  return {file.size, read};
}

void write_file(const std::string& path, std::string_view bytes) {
  check_name(path);
  os::replace_file(path, bytes);
}

}  // namespace rsg::io
