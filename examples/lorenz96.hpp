// The two-scale model of Lorenz, "Predictability: a problem partly solved": a ring of slow
// variables, each coupled to its own part of a ring of fast ones.
#pragma once

#include <array>

namespace lorenz96 {

constexpr int slow = 8;
constexpr int fast_each = 32;
constexpr int fast = slow * fast_each;
constexpr double forcing = 20;
constexpr double time_step = 0.001;
constexpr double speed = 10;  // of the fast variables
constexpr double size = 10;   // of the slow ones, over the fast ones

using State = std::array<double, slow + fast>;  // the slow variables first

inline State start() {
  State state{};
  for (int i = 0; i < slow + fast; ++i) state[i] = (i * i % 11 - 5) * (i < slow ? 1 : 0.01);
  return state;
}

// What the fast variables add to the tendency of slow variable k. A coarse model lacks this term.
inline double coupling(const State& state, int k) {
  double sum = 0;
  for (int j = 0; j < fast_each; ++j) sum += state[slow + k * fast_each + j];
  return -speed / size * sum;
}

inline State tendency(const State& state) {
  const auto x = [&](int k) { return state[(k + slow) % slow]; };
  const auto y = [&](int j) { return state[slow + (j + fast) % fast]; };
  State change{};
  for (int k = 0; k < slow; ++k)
    change[k] = x(k - 1) * (x(k + 1) - x(k - 2)) - x(k) + forcing + coupling(state, k);
  for (int j = 0; j < fast; ++j) {
    change[slow + j] =
        speed * (size * y(j + 1) * (y(j - 1) - y(j + 2)) - y(j) + x(j / fast_each) / size);
  }
  return change;
}

// One step of the classical Runge-Kutta method.
inline State advanced(const State& state) {
  const auto moved = [](State from, const State& change, double share) {
    for (int i = 0; i < slow + fast; ++i) from[i] += share * time_step * change[i];
    return from;
  };
  const State first = tendency(state);
  const State second = tendency(moved(state, first, 0.5));
  const State third = tendency(moved(state, second, 0.5));
  const State fourth = tendency(moved(state, third, 1));
  return moved(moved(moved(moved(state, first, 1.0 / 6), second, 1.0 / 3), third, 1.0 / 3), fourth,
               1.0 / 6);
}

}  // namespace lorenz96
