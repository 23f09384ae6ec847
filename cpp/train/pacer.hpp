// Gives the host a turn during long work. The clock decides only when, which changes no result.
#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include "base/portable.hpp"

namespace rsg {

class Pacer {
 public:
  // Called every few hundredths of a second. It may throw to end the work.
  using Poll = std::function<void()>;

  Pacer() = default;
  enum class Start : std::uint8_t { later, at_once };
  explicit Pacer(Poll poll, Start start = Start::later) : poll_(std::move(poll)) {
    if (start == Start::at_once) polled_ -= poll_time;
  }

  // Polls if it is time.
  void pause() {
    if (!poll_ || Clock::now() - polled_ < poll_time) return;
    poll_();
    polled_ = Clock::now();
  }

  // Calls `work(count)` with counts that add up to `steps`, and pauses after each. Only the last
  // count may be below `least`.
  template <class Work>
  void in_slices(Index steps, Index least, const Work& work) {
    pause();
    while (steps > 0) {
      slice_ = slice_ < least ? least : slice_;
      const Index count = poll_ ? smaller(slice_, steps) : steps;
      const auto started = Clock::now();
      work(count);
      const auto taken = Clock::now() - started;
      if (taken < slice_time && count == slice_) slice_ *= 2;
      if (taken > poll_time) slice_ = divide_up(count, 4);
      steps -= count;
      pause();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds slice_time{5};
  static constexpr std::chrono::milliseconds poll_time{25};

  Poll poll_;
  Clock::time_point polled_ = poll_ ? Clock::now() : Clock::time_point();
  Index slice_ = 1;
};

}  // namespace rsg
