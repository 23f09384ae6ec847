#include "cpu/backend.hpp"

#include <cmath>

#include "cpu/backward.hpp"
#include "cpu/forward.hpp"
#include "train/sampling.hpp"

namespace rsg::cpu {
namespace {

// A gradient on more rows than this, and than the batch size, is summed a chunk at a time.
constexpr Index gradient_rows = 256;

template <class T>
const Kernels<T>& kernels_of(const InstructionSet& set) {
  if constexpr (std::is_same_v<T, float>) {
    return set.float32;
  } else {
    return set.float64;
  }
}

template <class T>
class CpuBackend final : public Backend {
 public:
  // Only evaluates, on borrowed weights.
  CpuBackend(const Network& network, const Machine& machine)
      : network_(network), kernels_(kernels_of<T>(*machine.instruction_set)), machine_(machine) {}

  CpuBackend(const Network& network, const TrainerOptions& options, const Machine& machine)
      : own_(new Network{network.architecture, network.parameters.copy()}),
        network_(*own_),
        kernels_(kernels_of<T>(*machine.instruction_set)),
        machine_{machine.instruction_set,
                 std::min(machine.threads(), options.threads.value_or(most_threads))},
        batch_size_(options.batch_size),
        seed_(options.seed) {
    reserve(batch_size_);
  }

  Progress run(const Dataset& data, const Rates& rates, Index first, Index count) override {
    Crew crew;
    Progress progress;
    for (; progress.steps < count; ++progress.steps) {
      const Index iteration = first + progress.steps;
      const Masks masks{Masks::Source::drawn, seed_, iteration};
      const Batch batch = draw_batch(data.batch(), {seed_, Purpose::rows, iteration},
                                     std::span(work_.drawn, batch_size_));
      const Progress step = step_on(crew, batch, masks, rates);
      progress.loss = step.loss;
      progress.fault = step.fault;
      if (step.fault != Fault::none) break;
    }
    return progress;
  }

  Progress step(const Batch& batch, const Masks& masks, const Rates& rates) override {
    reserve(batch.rows.count);
    Crew crew;
    return step_on(crew, batch, masks, rates);
  }

  Fault apply(const Parameters& gradient, const Masks& masks, const Rates& rates) override {
    Crew crew;
    const Pass<T> pass = begin(crew, masks, {}, 0);
    Descent<T> descent(pass, own_->parameters, rates);
    descend(pass, descent, gradient);
    return descent.fault();
  }

  double gradient(const Batch& batch, const Masks& masks, Parameters& gradient) override {
    double loss = 0;
    gradient.clear();
    in_chunks(batch.rows, std::max(batch_size_, gradient_rows), masks, [&](const Pass<T>& pass) {
      loss = score(pass, batch, loss);
      Descent<T> sum(pass, gradient);
      backward(pass, sum);
    });
    return loss;
  }

  double loss(const Batch& batch) override {
    double loss = 0;
    in_chunks(batch.rows, prediction_chunk(batch.rows.count), {},
              [&](const Pass<T>& pass) { loss = score(pass, batch, loss); });
    return loss;
  }

  void predict(const Matrix& x, Index layers, const OutputMatrix& out) override {
    const Architecture& architecture = network_.architecture;
    in_chunks(all_rows(x), prediction_chunk(x.rows), {}, [&](const Pass<T>& pass) {
      Level<T>& level = work_.levels[layers];
      level.scale = 1;  // a keep rate belongs to the layer above, which is not asked for
      forward(pass, x, layers, [&](Range examples) {
        if (layers == architecture.depth()) {
          kernels_.objectives[architecture.objective.index].predict(
              level.values.at(examples.first, 0), {examples.size(), level.width});
        }
        for (Index e = examples.first; e < examples.end; ++e) {
          for (Index unit = 0; unit < level.width; ++unit) {
            out.set(pass.rows[e], unit, level.values.row(e)[unit]);
          }
        }
      });
    });
  }

  [[nodiscard]] Parameters snapshot() const override { return network_.parameters.copy(); }

 private:
  // One step of Algorithm 3: mask, go forward, score, then go back, update and project.
  Progress step_on(Crew& crew, const Batch& batch, const Masks& masks, const Rates& rates) {
    const Pass<T> pass = begin(crew, masks, batch.rows, 0);
    const double loss = score(pass, batch);
    if (!std::isfinite(loss)) return {0, loss, Fault::loss};
    Descent<T> descent(pass, own_->parameters, rates);
    backward(pass, descent);
    return {descent.fault() == Fault::none ? 1 : 0, loss, descent.fault()};
  }

  Pass<T> begin(Crew& crew, const Masks& masks, RowSet rows, Index position) {
    const Pass<T> pass{
        network_.architecture, network_.parameters, kernels_, work_, crew, masks, rows, position};
    choose_units(pass);
    return pass;
  }

  template <class Work>
  void in_chunks(RowSet rows, Index chunk, const Masks& masks, const Work& work) {
    reserve(std::min(rows.count, chunk));
    Crew crew;
    for (Index first = 0; first < rows.count; first += chunk) {
      work(begin(crew, masks, rows.slice(first, std::min(chunk, rows.count - first)), first));
    }
  }

  [[nodiscard]] Index threads_for(Index rows) const {
    Index weights = 0;
    for (const Layer& layer : network_.architecture.layers) weights += layer.inputs * layer.outputs;
    const Index useful = useful_threads(std::min(rows, most_batch_rows), 2 * weights, most_threads);
    return useful > 1 ? std::min(useful, machine_.threads()) : 1;
  }

  [[nodiscard]] Index prediction_chunk(Index rows) const {
    return prediction_rows * threads_for(rows);
  }

  void reserve(Index rows) {
    if (rows > work_.rows) work_ = Workspace<T>(network_.architecture, rows, threads_for(rows));
  }

  std::unique_ptr<Network> own_;
  const Network& network_;
  const Kernels<T>& kernels_;
  Machine machine_;
  Index batch_size_ = 0;
  std::uint64_t seed_ = 0;
  Workspace<T> work_;
};

template <class... Arguments>
std::unique_ptr<Backend> make(const Network& network, const Arguments&... arguments) {
  return with_real(network.architecture.type, [&]<class T>(T) -> std::unique_ptr<Backend> {
    return std::make_unique<CpuBackend<T>>(network, arguments...);
  });
}

}  // namespace

std::unique_ptr<Evaluator> make_evaluator(const Network& network, const Machine& machine) {
  return make(network, machine);
}

BackendFactory backend_factory(const Machine& machine) {
  return [machine](const Network& network, const TrainerOptions& options) {
    return make(network, options, machine);
  };
}

}  // namespace rsg::cpu
