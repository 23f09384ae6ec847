// The gradient of the Jacobian penalty: a function of J v at the last hidden level, for probes v.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/tangents.hpp"

namespace rsg::cpu {

template <class T>
class Penalty {
 public:
  Penalty(const Pass<T>& pass, const JacobianPenalty& penalty)
      : pass_(pass),
        penalty_(penalty),
        levels_(pass.work.levels),
        top_(pass.architecture.depth() - 1),
        examples_{0, pass.rows.count} {}

  // Comes between `TangentSink::clear` and `backward`. Returns whether the penalty is finite.
  [[nodiscard]] bool differentiate() const {
    // To be exact, each input in use is a probe.
    const Index probes = penalty_.probes.value_or(levels_[0].count);
    std::fill_n(pass_.work.squared_norms, examples_.size(), T{0});
    for (Index probe = 0; probe < probes; ++probe) {
      go_up(probe);
      pass_.kernels.add_squares(levels_[top_].tangents, {examples_.size(), levels_[top_].count},
                                pass_.work.squared_norms);
    }
    if (!take_slopes()) return false;
    for (Index probe = 0; probe < probes; ++probe) {
      if (probes > 1) go_up(probe);
      go_down(probe);
    }
    return true;
  }

 private:
  // The inputs whose tangents count.
  [[nodiscard]] Range inputs_of(Index probe) const {
    return penalty_.probes ? pass_.units(0) : Range{probe, probe + 1};
  }

  void load(Index probe) const {
    const Level<T>& level = levels_[0];
    if (!penalty_.probes) {
      if (probe == 0) load_unit_tangents(pass_);
      return;
    }
    for (Index e = 0; e < examples_.end; ++e) draw_signs(probe, e);
    skip_unconnected_inputs();
    pass_.drop(level, level.tangents, examples_, {0, level.count});
  }

  // An input's sign is minus if its bit of the stream is set.
  void draw_signs(Index probe, Index example) const {
    const Level<T>& level = levels_[0];
    const Stream stream{pass_.masks.seed, Purpose::probes, pass_.masks.iteration, probe};
    T* signs = level.tangents.row(example);
    std::array<std::uint64_t, 2> bits{};
    std::uint64_t block = ~std::uint64_t{0};
    for (Index place = 0; place < level.count; ++place) {
      const auto unit = static_cast<std::uint64_t>(level.packed ? level.list[place] : place);
      if (unit / 128 != block) {
        block = unit / 128;
        const Pair drawn = stream.pair(static_cast<std::uint32_t>(block),
                                       static_cast<std::uint32_t>(pass_.position + example));
        bits = {drawn.first, drawn.second};
      }
      signs[place] =
          static_cast<T>(1 - 2 * static_cast<int>((bits[unit / 64 % 2] >> (unit % 64)) & 1));
    }
  }

  // An input whose weights are all zero has no gradient on average, but a probe would give it one.
  void skip_unconnected_inputs() const {
    const Level<T>& level = levels_[0];
    for (Index place = 0; place < level.count; ++place) {
      const auto* weights =
          reinterpret_cast<const T*>(pass_.rows_of(pass_.parameters, 0, {place, place + 1}).row(0));
      if (std::any_of(weights, weights + levels_[1].width, [](T w) { return w != 0; })) continue;
      for (Index e = 0; e < examples_.end; ++e) level.tangents.row(e)[place] = 0;
    }
  }

  void go_up(Index probe) const {
    load(probe);
    pass_tangents_up(pass_, inputs_of(probe), top_);
  }

  // Turns each example's sum of squares into the factor of J v in the penalty's derivative by J v.
  [[nodiscard]] bool take_slopes() const {
    const auto probes = static_cast<double>(penalty_.probes.value_or(1));
    for (Index e = 0; e < examples_.end; ++e) {
      T& sum = pass_.work.squared_norms[e];
      if (!std::isfinite(sum)) return false;
      const double norm = std::sqrt(sum / probes + JacobianPenalty::epsilon);
      sum = static_cast<T>(penalty_.strength * pass_.work.factors[e] / (norm * probes));
    }
    return true;
  }

  void go_down(Index probe) const {
    TangentSink<T> sink{pass_};
    for_each_input_block(pass_, top_, {0, levels_[top_].count}, 0, [&](const InputBlock<T>& block) {
      for (Index e = 0; e < examples_.end; ++e) {
        pass_.kernels.scale(block.scratch.errors.at(e, 0),
                            levels_[top_].tangents.at(e, block.inputs.first),
                            {1, block.inputs.size()}, pass_.work.squared_norms[e]);
      }
      sink.take_errors(block);
    });
    sink.sweep(inputs_of(probe), top_);
  }

  const Pass<T>& pass_;
  const JacobianPenalty& penalty_;
  const std::vector<Level<T>>& levels_;
  Index top_;  // the last hidden level
  Range examples_;
};

}  // namespace rsg::cpu
