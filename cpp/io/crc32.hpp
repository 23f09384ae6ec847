// The CRC-32 of zlib and PNG, eight bytes at a time.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace rsg::io {

// Entry [k][b] is the remainder of the byte b followed by k zero bytes.
inline constexpr auto crc_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ remainder % 2 * 0xEDB88320;
      table[byte] = remainder;
    }
  }
  return tables;
}();

// Goes on from the checksum of the bytes before.
inline std::uint32_t crc32(std::string_view bytes, std::uint32_t before = 0) {
  std::uint32_t remainder = ~before;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= remainder;
    remainder = 0;
    for (int k = 7; k >= 0; --k, word >>= 8) remainder ^= crc_tables[k][word % 256];
  }
  for (const char byte : bytes) {
    remainder =
        crc_tables[0][(remainder ^ static_cast<unsigned char>(byte)) % 256] ^ remainder >> 8;
  }
  return ~remainder;
}

}  // namespace rsg::io
