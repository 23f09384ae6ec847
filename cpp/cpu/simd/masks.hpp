// Drawing masks.
#pragma once

#include "cpu/kernels.hpp"
#include "cpu/simd/vector.hpp"

namespace rsg::cpu {

// The generator's words, each in the low half of a 64-bit lane. The high halves mean nothing.
template <class Isa>
struct WordLanes {
  using Raw = typename Register<std::uint64_t, Isa::bytes>::Type;
  static constexpr std::uint32_t lanes = Isa::bytes / sizeof(std::uint64_t);

  Raw raw;

  RSG_INLINE explicit WordLanes(Raw words) : raw(words) {}
  RSG_INLINE explicit WordLanes(std::uint32_t word) : raw(Raw{} + word) {}

  RSG_INLINE friend WordLanes operator^(WordLanes a, WordLanes b) {
    return WordLanes(a.raw ^ b.raw);
  }
  RSG_INLINE friend Halves<WordLanes> halves_of_product(WordLanes a, std::uint32_t b) {
    const Raw product = Isa::multiply_low_halves(a.raw, WordLanes(b).raw);
    return {WordLanes(product >> 32), WordLanes(product)};
  }

  // 1 in the lanes whose word is less, where the difference borrows.
  [[nodiscard]] RSG_INLINE Raw below(std::uint32_t limit) const {
    return ((raw & 0xFFFFFFFF) - limit) >> 63;
  }
};

// What `kept_four` gives for `count` blocks from `first`, side by side, and maybe for a few more.
template <class Isa>
RSG_INLINE std::uint64_t kept_units(const Stream& stream, std::uint32_t first, std::uint32_t count,
                                    std::uint32_t row, std::uint32_t threshold) {
  using Lanes = WordLanes<Isa>;
  using Raw = typename Lanes::Raw;
  std::uint64_t kept = 0;
  if constexpr (requires { Isa::multiply_low_halves(Raw{}, Raw{}); }) {
    Raw blocks{};
    for (std::uint32_t lane = 0; lane < Lanes::lanes; ++lane) blocks[lane] = lane;
    Raw bits{};
    for (std::uint32_t done = 0; done < count; done += Lanes::lanes, blocks += Lanes::lanes) {
      const auto [w0, w1, w2, w3] = stream.words<Lanes>(Lanes(blocks + first), row);
      const Raw four = w0.below(threshold) | w1.below(threshold) << 1 | w2.below(threshold) << 2 |
                       w3.below(threshold) << 3;
      bits |= four << (blocks << 2);
    }
    for (std::uint32_t lane = 0; lane < Lanes::lanes; ++lane) kept |= bits[lane];
  } else {
    for (std::uint32_t block = 0; block < count; ++block)
      kept |= std::uint64_t{kept_four(stream, first + block, row, threshold)} << (4 * block);
  }
  return kept;
}

template <class Isa>
void draw_masks(const Stream& shared, Index first_row, double keep, Shape shape,
                Block<std::uint64_t> bits) {
  const Stream stream = shared;
  const std::uint32_t threshold = keep_threshold(keep);
  for (Index row = 0; row < shape.rows; ++row) {
    for (Index unit = 0; unit < shape.columns; unit += bits_per_word) {
      const Index units = smaller(shape.columns - unit, bits_per_word);
      const std::uint64_t kept =
          kept_units<Isa>(stream, static_cast<std::uint32_t>(unit / 4),
                          static_cast<std::uint32_t>(divide_up(units, 4)),
                          static_cast<std::uint32_t>(first_row + row), threshold);
      bits.row(row)[unit / bits_per_word] = kept & (~std::uint64_t{0} >> (bits_per_word - units));
    }
  }
}

}  // namespace rsg::cpu
