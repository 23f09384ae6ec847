// Whether a small step is quicker on one thread.
//
// Each phase of a step reads what another core has just written. Between cores that share a cache a
// second thread may gain 40%, and between others it may lose 30%. A virtual machine can be moved
// from one case to the other, so both ways are timed now and then. Threads change no bit of a
// result.
#pragma once

#include <chrono>

#include "base/portable.hpp"

namespace rsg::cpu {

template <class Clock = std::chrono::steady_clock>
class ThreadTrial {
 public:
  static constexpr Index period = 512;  // steps from one trial to the next
  static constexpr Index turn = 12;     // steps that each way gets in a trial
  static constexpr Index settling = 4;  // of those, the ones that wake threads and move data

  // Returns `step(alone)`, which makes this many multiply-adds.
  template <class Step>
  auto take(Index work, const Step& step) {
    const Index place = steps_++ % period;
    if (place >= 2 * turn) return step(alone_);
    Tally& tally = place < turn ? usual_ : other_;
    if (place % turn == settling) tally = {};
    const auto start = Clock::now();
    const auto result = step(place < turn ? alone_ : !alone_);
    tally.time += static_cast<double>((Clock::now() - start).count());
    tally.work += static_cast<double>(work);
    if (place + 1 == 2 * turn && other_.time * usual_.work < usual_.time * other_.work)
      alone_ = !alone_;
    return result;
  }

 private:
  struct Tally {
    double time = 0;
    double work = 0;
  };

  Index steps_ = 0;
  bool alone_ = false;
  Tally usual_, other_;
};

}  // namespace rsg::cpu
