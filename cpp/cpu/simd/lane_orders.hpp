// Tables for compressing and expanding with a general shuffle.
#pragma once

#include <cstdint>

namespace rsg::cpu {

// For each mask of Lanes bits, where each of a vector's Lanes * Parts pieces comes from. A piece
// is what the shuffle moves: a byte, a 32-bit word or a whole lane.
template <class Isa, int Lanes, int Parts>
struct LaneOrders {
  std::uint8_t compress[1 << Lanes][Lanes * Parts] = {};
  std::uint8_t expand[1 << Lanes][Lanes * Parts] = {};

  constexpr LaneOrders() {
    for (int bits = 0; bits < 1 << Lanes; ++bits) {
      int packed = 0;
      for (int piece = 0; piece < Lanes * Parts; ++piece) {
        if ((bits >> (piece / Parts) & 1) == 0) continue;
        compress[bits][packed] = static_cast<std::uint8_t>(piece);
        expand[bits][piece] = static_cast<std::uint8_t>(packed++);
      }
    }
  }
};

// Gives an instruction set its Compress and Expand, from a `Shuffle` built on a row of the table.
template <class Shuffle, int Lanes, int Parts, bool Expands>
struct TableShuffle : Shuffle {
  static constexpr LaneOrders<Shuffle, Lanes, Parts> orders{};
  explicit TableShuffle(unsigned bits)
      : Shuffle(Expands ? orders.expand[bits] : orders.compress[bits]) {}
};

}  // namespace rsg::cpu
