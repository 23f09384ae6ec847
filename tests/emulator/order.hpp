// Who goes first, wherever CUDA does not say. Correct code gives one result under all three orders.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "failure.hpp"

namespace emulator {

class Order {
 public:
  explicit Order(std::string_view name) : reverse_(name == "reverse"), random_(name == "random") {
    if (!reverse_ && !random_ && name != "forward") die("the order is forward, reverse or random");
  }

  // Which of `count` candidates goes next.
  std::size_t pick(std::size_t count) {
    if (!random_) return reverse_ ? count - 1 : 0;
    state_ = (state_ * 6364136223846793005U) + 1442695040888963407U;  // Knuth's MMIX
    return ((state_ >> 32) * count) >> 32;
  }

  // Pushes `count` numbers from `first` on, so that they are popped in this order.
  void push(std::vector<std::size_t>& stack, std::size_t first, std::size_t count) {
    stack.resize(stack.size() + count);
    std::size_t* const pushed = stack.data() + (stack.size() - count);
    for (std::size_t i = 0; i < count; ++i) pushed[i] = first + (reverse_ ? i : count - 1 - i);
    if (!random_) return;
    for (std::size_t i = 1; i < count; ++i) std::swap(pushed[i], pushed[pick(i + 1)]);
  }

 private:
  bool reverse_;
  bool random_;
  std::uint64_t state_ = 1;
};

}  // namespace emulator
