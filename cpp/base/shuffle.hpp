// A random order of the rows that needs no table, so that a step's rows depend on nothing but its
// number.
//
// It is a Feistel network on the fewest bits that hold a position. A result beyond the rows goes
// through again (Black and Rogaway, "Ciphers with arbitrary finite domains").
#pragma once

#include "base/random.hpp"

namespace rsg {

class Shuffle {
 public:
  RSG_INLINE Shuffle(std::uint64_t seed, Index pass, Index count)
      : count_(static_cast<std::uint64_t>(count)) {
    int bits = 6;  // halves of fewer bits would mix badly
    while ((std::uint64_t{1} << bits) < count_) ++bits;
    low_bits_ = bits / 2;
    high_bits_ = bits - low_bits_;
    for_each_draw({seed, Purpose::orders, pass}, 0, rounds,
                  [&](Index round, std::uint64_t draw) { keys_[round] = draw; });
  }

  RSG_INLINE Index operator[](Index position) const {
    auto value = static_cast<std::uint64_t>(position);
    do {
      std::uint64_t high = value >> low_bits_;
      std::uint64_t low = value - (high << low_bits_);
      for (int round = 0; round < rounds; round += 2) {
        high ^= mix(low + keys_[round]) >> (64 - high_bits_);
        low ^= mix(high + keys_[round + 1]) >> (64 - low_bits_);
      }
      value = (high << low_bits_) | low;
    } while (value >= count_);
    return static_cast<Index>(value);
  }

 private:
  static constexpr int rounds = 8;

  RSG_INLINE static std::uint64_t mix(std::uint64_t value) {
    constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
    value *= golden;
    return (value ^ (value >> 32)) * golden;
  }

  std::uint64_t count_;
  int low_bits_, high_bits_;
  std::uint64_t keys_[rounds];
};

}  // namespace rsg
