// Reading files, and writing them so that a crash loses nothing.
#pragma once

#include <system_error>

#include "io/archive.hpp"

namespace rsg::io {

// The system refused. `code` has its errno.
class FileError : public std::system_error {
 public:
  FileError(int number, const std::string& path)
      : std::system_error(number, std::generic_category(), path), path_(path) {}
  [[nodiscard]] const char* path() const { return path_.what(); }

 private:
  std::runtime_error path_;  // a string whose copy cannot throw
};

Source open_file(const std::string& path);

// Writes a temporary file, syncs it, renames it, and syncs the folder. A file that is replaced
// passes on its owner, group and permissions where the system allows, and a symbolic link goes on
// pointing at the new one.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace rsg::io
