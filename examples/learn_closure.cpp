// Runs the two-scale Lorenz-96 model, and meanwhile learns the fast variables' effect from the slow
// ones alone.
//
//   learn_closure STEPS
//
// It goes on from restart.bin, if that is there, up to STEPS steps in all. Any split of a run gives
// the same bytes. The network goes to closure.safetensors, for run_closure.f90.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <rsg/rsg.hpp>

#include "lorenz96.hpp"

namespace {

using lorenz96::slow;

constexpr int stencil = 3;  // a slow variable between its two neighbours
constexpr int substeps = 10;
constexpr int spin_up = 500;

// A row for each slow variable.
struct Rows {
  void add(const lorenz96::State& state) {
    for (int k = 0; k < slow; ++k) {
      for (const int offset : {-1, 0, 1}) inputs.push_back(state[(k + offset + slow) % slow]);
      targets.push_back(lorenz96::coupling(state, k));
    }
  }
  void clear() {
    inputs.clear();
    targets.clear();
  }
  [[nodiscard]] std::int64_t count() const { return static_cast<std::int64_t>(targets.size()); }
  [[nodiscard]] rsg_matrix x() const { return rsg::matrix(inputs.data(), count(), stencil); }
  [[nodiscard]] rsg_matrix y() const { return rsg::matrix(targets.data(), count(), 1); }

  std::vector<double> inputs;
  std::vector<double> targets;
};

void advance(lorenz96::State& state) {
  for (int substep = 0; substep < substeps; ++substep) state = lorenz96::advanced(state);
}

struct Simulation {
  lorenz96::State state;
  rsg::Trainer trainer;
};

// The spin-up gives the scaling.
Simulation begin() {
  lorenz96::State state = lorenz96::start();
  Rows rows;
  for (int step = 0; step < spin_up; ++step) {
    advance(state);
    rows.add(state);
  }
  rsg::NetworkOptions shape;
  shape.activation = "tanh";
  shape.output = "linear";
  rsg::TrainerOptions options;
  options.optimizer = "adam";
  options.learning_rate = 0.01;
  options.schedule = "power";
  options.schedule_parameter = 0.4;
  options.batch_size = slow;
  const rsg::Network net =
      rsg::Network({stencil, 16, 16, 1}, shape).standardized(rows.x(), rows.y());
  return {state, {net, options}};
}

// The trainer's bytes go inside the simulator's own file, so the two cannot get out of step.
void write_restart(const Simulation& simulation) {
  const std::vector<char> trainer = simulation.trainer.to_bytes();
  std::ofstream file("restart.new", std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.write(reinterpret_cast<const char*>(simulation.state.data()), sizeof simulation.state);
  file.write(trainer.data(), static_cast<std::streamsize>(trainer.size()));
  file.close();
  std::filesystem::rename("restart.new", "restart.bin");
}

Simulation read_restart() {
  lorenz96::State state{};
  std::ifstream file("restart.bin", std::ios::binary);
  file.read(reinterpret_cast<char*>(state.data()), sizeof state);
  return {state, rsg::Trainer::from_bytes({std::istreambuf_iterator<char>(file), {}})};
}

// On the steps to come, which the network has not seen.
void report(lorenz96::State state, rsg::Trainer& trainer) {
  Rows rows;
  for (int step = 0; step < 2000; ++step) {
    advance(state);
    rows.add(state);
  }
  std::vector<double> guesses(rows.targets.size());
  trainer.predict(rows.x(), rsg::matrix(guesses.data(), rows.count(), 1));
  double error = 0;
  double term = 0;
  double mean = 0;
  double square = 0;
  const auto count = static_cast<double>(rows.count());
  for (std::size_t row = 0; row < guesses.size(); ++row) {
    const double value = rows.inputs[row * stencil + 1];
    error += std::pow(guesses[row] - rows.targets[row], 2);
    term += std::pow(rows.targets[row], 2);
    mean += value / count;
    square += value * value / count;
  }
  std::cout << "updates " << trainer.updates() << "\nrelative error " << std::sqrt(error / term)
            << "\ntwo scales: mean " << mean << " spread " << std::sqrt(square - mean * mean)
            << '\n';
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) throw std::invalid_argument("usage: learn_closure STEPS");
  const std::int64_t steps = std::stoll(arguments[1]);
  Simulation simulation = std::filesystem::exists("restart.bin") ? read_restart() : begin();
  Rows rows;
  while (simulation.trainer.updates() < steps) {
    advance(simulation.state);
    rows.clear();
    rows.add(simulation.state);
    simulation.trainer.step(rows.x(), rows.y());
  }
  write_restart(simulation);
  simulation.trainer.network().save("closure.safetensors");
  report(simulation.state, simulation.trainer);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
