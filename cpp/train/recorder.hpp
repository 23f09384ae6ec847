// Runs a trainer and keeps its history. Watching changes no bit of the run.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "train/trainer.hpp"

namespace rsg {

struct Point {
  Index updates;
  double seconds;
  double loss;             // the mean over the batches since the point before
  double gradient_norm2;   // the squared projected gradient on the recorder's sample
  double validation_loss;  // NaN without validation
};

class Recorder {
 public:
  // With more, every other point is dropped and the spacing doubles.
  static constexpr Index most_points = 4096;

  struct State {
    std::vector<Point> points;
    Index every;    // updates between points
    Losses losses;  // since the last point
  };

  // Borrows the trainer and the data; `validation` may be null. A trainer that has made updates
  // needs the state of its `earlier` recorder.
  // `planned` is about how many updates will be made, and `every` the updates between points.
  Recorder(Trainer& trainer, const Dataset& data, const Dataset* validation, Index planned,
           std::optional<Index> every, Pacer& pacer, const State* earlier = nullptr);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() = default;

  static void check(Index planned, std::optional<Index> every);

  // Trains until the trainer has made this many updates in all.
  void run_to(Index updates, Pacer& pacer);

  // The points so far, from update 0 to the present one.
  [[nodiscard]] std::vector<Point> history(Pacer& pacer);
  [[nodiscard]] Point latest(Pacer& pacer);  // the last of them

  [[nodiscard]] Index spacing() const { return every_; }
  [[nodiscard]] State state() const { return {points_, every_, losses_}; }

 private:
  using Clock = std::chrono::steady_clock;

  Point look(Pacer& pacer);
  void add_point(Pacer& pacer);

  Trainer& trainer_;
  const Dataset& data_;
  const Dataset* validation_;
  Index every_;
  std::vector<Index> sample_list_;
  Batch sample_;
  std::optional<Parameters> scratch_;
  std::vector<Point> points_;
  Losses losses_;  // since the last point
  Clock::time_point started_ = Clock::now();
};

}  // namespace rsg
