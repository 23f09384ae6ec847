// A safetensors file with our description, version and checksum. docs/files.md defines it.
#pragma once

#include <functional>

#include "io/json.hpp"

namespace rsg::io {

constexpr Index format_version = 1;
constexpr Index most_header_bytes = Index{16} << 20;

struct Tensor {
  std::string dtype;  // "F32", "F64" or "U8"
  std::vector<Index> shape;
  std::string bytes;
};

using Tensors = std::map<std::string, Tensor>;

struct Archive {
  Json::Object description;  // without the format, the version and the checksum
  Tensors tensors;
};

// Bytes in memory or on disk. `read` is asked only for what lies inside `size`.
struct Source {
  Index size;
  std::function<std::string(Index offset, Index count)> read;

  static Source in_memory(std::string_view bytes);  // which it borrows
};

std::string pack(const Archive& archive);

// Throws `std::invalid_argument`. It allocates for no tensor before all their sizes are checked.
Archive unpack(const Source& source);

}  // namespace rsg::io
