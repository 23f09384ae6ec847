#include "base/random.hpp"
#include "testing.hpp"

namespace rsg::testing {
namespace {

bool same(Words a, Words b) { return a.w0 == b.w0 && a.w1 == b.w1 && a.w2 == b.w2 && a.w3 == b.w3; }

// The known answers that its authors publish with Random123.
RSG_TEST(random, philox_gives_the_published_answers) {
  expect(same(philox({0, 0, 0, 0}, 0), {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}), "zeros");
  expect(
      same(philox({~0U, ~0U, ~0U, ~0U}, ~0ULL), {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}),
      "ones");
  expect(same(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
              {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}),
         "digits of pi");
}

RSG_TEST(random, the_counter_has_the_documented_layout) {
  const Stream stream{9, Purpose::masks, 0xABC'1234'5678, 0xFEDC};
  expect(same(stream.words(5, 6), philox({5, 6, 0x12345678, 0x2'FEDC'ABC}, 9)), "layout");
}

RSG_TEST(random, rows_are_drawn_from_beyond_32_bits) {
  constexpr Index count = (Index{1} << 40) + 1;
  expect(below(0, count) == 0 && below(~0ULL, count) == count - 1, "the ends");
  expect(below(1ULL << 63, count) == count / 2, "the middle");
}

}  // namespace
}  // namespace rsg::testing
