// librsg as a host program sees it.
#include <array>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <rsg/rsg.hpp>
#include <thread>

#include "allocations.hpp"
#include "harness.hpp"

namespace rsg::testing {
namespace {

struct Table {
  Table(Index height, Index width) : rows(height), columns(width), values(height * width) {
    for (Index i = 0; i < rows * columns; ++i) values[i] = static_cast<double>(i * i % 97) / 97;
  }
  [[nodiscard]] rsg_matrix view() const { return matrix(values.data(), rows, columns); }
  [[nodiscard]] rsg_matrix part(Index first, Index count) const {
    return matrix(&values[first * columns], count, columns);
  }

  Index rows, columns;
  mutable std::vector<double> values;  // an output is written through its view
};

Network dropping(const std::vector<Index>& widths, const char* mask_per = "batch") {
  NetworkOptions options;
  options.keep = 0.75;
  options.mask_per = mask_per;
  options.type = RSG_F64;
  return Network(widths, options);
}

TrainerOptions adam(Index threads = 1) {
  TrainerOptions options;
  options.learning_rate = 0.01;
  options.optimizer = "adam";
  options.weight_decay = 0.1;
  options.batch_size = 32;
  options.threads = threads;
  return options;
}

void expect_status(rsg_status got, rsg_status wanted, const char* words) {
  expect(got == wanted && std::strstr(rsg_last_error(), words) != nullptr, "wanted ", words,
         ", got ", got, ": ", rsg_last_error());
}

RSG_TEST(api, predicting_and_training_allocate_nothing) {
  const Table x(500, 200);
  const Table y(500, 3);
  const Table slopes(15, 200);
  const Table out(500, 3);
  const Table by_inputs(500, 200);
  const rsg_matrix inputs = by_inputs.view();
  const Table weights(32, 1);
  const rsg_matrix weighted = weights.view();
  for (const char* mask_per : {"batch", "sample", "weight"}) {
    for (const Index threads : {1, 2}) {
      const Network net = dropping({200, 160, 3}, mask_per).standardized(x.view());
      Trainer(net, adam(threads)).step(x.part(0, 32), y.part(0, 32));  // starts the pool's threads
      const long at_start = allocations();
      Predictor predictor(net, 40);
      check(rsg_workspace_set_threads(predictor.get(), threads));
      Trainer trainer(net, adam(threads));
      Index size = 0;
      check(rsg_trainer_back_up(trainer.get(), nullptr, 0, &size));
      std::vector<char> backup(size);
      std::vector<double> by_weights = net.parameters();
      const long before = allocations();
      predictor.predict(x.part(0, 1), out.part(0, 1));
      predictor.predict(x.view(), out.view());
      predictor.jacobian(x.part(0, 5), slopes.view());
      predictor.jacobian(x.part(0, 1), jacobians(slopes.values.data(), 1, 3, 200));
      predictor.jvp(x.view(), x.view(), out.view());
      predictor.vjp(x.view(), y.view(), by_inputs.view());
      predictor.backward(x.view(), y.view(), by_weights, &inputs);
      trainer.step(x.part(0, 32), y.part(0, 32), &weighted);
      trainer.step(x.part(0, 1), y.part(0, 1));
      trainer.predict(x.view(), out.view());
      check(rsg_trainer_back_up(trainer.get(), backup.data(), size, &size));
      expect(before > at_start, "allocations are not counted");
      expect(allocations() == before, "an allocation on ", threads, " threads, per ", mask_per);

      std::vector<float> gradient;
      trainer.gradient(x.part(0, 32), y.part(0, 32), gradient);
      const long after_first = allocations();
      trainer.gradient(x.part(0, 32), y.part(0, 32), gradient);
      trainer.backward(x.view(), y.view(), gradient);
      trainer.apply(gradient);
      expect(allocations() == after_first, "an allocation for a step in halves");
    }
  }
}

RSG_TEST(api, hessians_and_steps_on_slopes_allocate_nothing) {
  const Table x(40, 5);
  const Table y(40, 2);
  const Table slopes(80, 5);
  const Table second(400, 5);
  const rsg_matrix in = x.part(0, 32);
  const rsg_jacobians observed = jacobians(slopes.values.data(), 32, 2, 5);
  const Network net({5, 9, 2});
  Predictor predictor(net, 7);
  Trainer trainer(net, adam());
  const double first = trainer.step(examples(&in, nullptr, &observed));
  const long before = allocations();
  predictor.hessian(x.view(), second.view());
  const double next = trainer.step(examples(&in, nullptr, &observed));
  expect(allocations() == before, "an allocation");
  expect(next < first, "the slopes' error rose from ", first, " to ", next);
}

RSG_TEST(api, results_may_not_overlap_what_a_derivative_reads) {
  const Network net({2, 2});
  const Predictor predictor(net, 4);
  const Table x(4, 2);
  const Table v(8, 2);
  const rsg_matrix in = x.view();
  const rsg_matrix vectors = v.part(0, 4);
  expect_status(rsg_jvp(net.get(), predictor.get(), &in, &vectors, &vectors), RSG_BAD_ARGUMENT,
                "out overlaps v");
  rsg_jacobians out = jacobians(v.values.data(), 4, 2, 2);
  out.output_stride = out.row_stride;
  expect_status(rsg_jacobian_strided(net.get(), predictor.get(), &in, &out), RSG_BAD_ARGUMENT,
                "make its elements overlap");
}

RSG_TEST(api, threads_share_a_network) {
  const Network net = dropping({100, 120, 4});
  const Table x(200, 100);
  const Table y(200, 4);
  const auto work = [&](Index threads) {
    const Table out(200, 4);
    Predictor predictor(net, 200);
    check(rsg_workspace_set_threads(predictor.get(), threads));
    Trainer trainer(Network::from_bytes(net.to_bytes()), adam(threads));
    for (int turn = 0; turn < 5; ++turn) {
      predictor.predict(x.view(), out.view());
      trainer.step(x.view(), y.view());
    }
    return std::pair(out.values, trainer.to_bytes());
  };
  const auto alone = work(1);
  std::atomic<int> agreed = 0;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int each = 0; each < 4; ++each)
    threads.emplace_back([&, each] { agreed += work(1 + each % 2) == alone ? 1 : 0; });
  for (std::thread& thread : threads) thread.join();
  expect(agreed == 4, agreed.load(), " threads agreed");
}

RSG_TEST(api, ranks_that_average_their_gradients_take_the_step_of_all_their_rows) {
  const Network net = dropping({7, 9, 2});
  const Table x(20, 7);
  const Table y(20, 2);
  Trainer whole(net, adam());
  std::array ranks{Trainer(net, adam()), Trainer(net, adam())};
  for (int step = 0; step < 10; ++step) {
    whole.step(x.view(), y.view());
    std::array<std::vector<double>, 2> own;
    for (const Index rank : {0, 1})
      ranks[rank].gradient(x.part(10 * rank, 10), y.part(10 * rank, 10), own[rank]);
    for (std::size_t i = 0; i < own[0].size(); ++i) own[0][i] = (own[0][i] + own[1][i]) / 2;
    for (Trainer& rank : ranks) rank.apply(own[0]);
  }
  const auto wanted = whole.network().parameters();
  const auto got = ranks[0].network().parameters();
  expect(got == ranks[1].network().parameters() && got != net.parameters(), "the ranks differ");
  for (std::size_t i = 0; i < got.size(); ++i)
    expect(std::abs(got[i] - wanted[i]) < 1e-12, "parameter ", i);
}

RSG_TEST(api, traps_stay_on_and_never_fire) {
  Table x(3, 5);
  const Table y(3, 2);
  for (double& value : x.values) value *= 1e6;  // saturates
  const auto work = [&] {
    const Table out(3, 2);
    const Network net = Network::from_bytes(Network({5, 9, 2}).to_bytes());
    Predictor(net, 3).predict(x.view(), out.view());
    Trainer trainer(net.standardized(x.view()), adam());
    trainer.step(x.view(), y.view());
    const Run run = train(net, x.view(), y.view(), RunOptions(20));
    return std::tuple(out.values, trainer.to_bytes(), run.network.to_bytes());
  };
  const auto usual = work();
  Table bad(1, 5);
  bad.values[2] = std::nan("");
  const rsg_matrix in = bad.view();
  const rsg_matrix out = y.part(0, 1);
  const Network net({5, 9, 2});
  const Predictor predictor(net, 1);

  std::feclearexcept(FE_ALL_EXCEPT);
#ifdef __GLIBC__
  feenableexcept(FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW | FE_DIVBYZERO);
  const int traps = fegetexcept();
#endif
  std::fesetround(FE_UPWARD);
  const auto trapped = work();
  const rsg_status status = rsg_predict(net.get(), predictor.get(), &in, &out);
  const bool rounding_kept = std::fegetround() == FE_UPWARD;
#ifdef __GLIBC__
  const bool traps_kept = fegetexcept() == traps;
#else
  const bool traps_kept = true;
#endif
  std::fesetenv(FE_DFL_ENV);
  expect(rounding_kept && traps_kept, "the mode changed");
  expect(trapped == usual, "the mode changed a result");
  expect_status(status, RSG_BAD_ARGUMENT, "NaN at row 0, column 2");
}

RSG_TEST(api, a_handle_owns_all_it_needs) {
  std::string name = "relu";
  std::vector<double> rates{0.5, 0.25};
  const auto make = [&] {
    NetworkOptions shape;
    shape.activation = name.c_str();
    shape.keep_per_layer = rates.data();
    TrainerOptions options;
    options.learning_rate_per_layer = rates.data();
    const Network net({4, 6, 2}, shape);
    return std::pair(Trainer(net, options), Predictor(net, 1));
  };
  auto [trainer, predictor] = make();
  const auto before = trainer.to_bytes();
  name = "tanh";
  rates = {1, 1};
  expect(trainer.to_bytes() == before && make().first.to_bytes() != before, "options are borrowed");
}

RSG_TEST(api, strides_cover_arrays_of_structs_and_other_orders) {
  struct Cell {
    char tag;
    float inputs[3];
    double output;
  };
  std::array<Cell, 2> cells{Cell{'a', {1, 2, 3}, 0}, Cell{'b', {4, 5, 6}, 0}};
  const std::array<double, 6> reversed_columns{6, 3, 5, 2, 4, 1};
  std::array<float, 2> plain{};
  Predictor predictor(Network({3, 5, 1}), 1);
  predictor.predict({cells[0].inputs, RSG_F32, 2, 3, sizeof(Cell), 4},
                    {&cells[0].output, RSG_F64, 2, 1, sizeof(Cell), 8});
  predictor.predict({&reversed_columns[5], RSG_F64, 2, 3, -8, -16}, matrix(plain.data(), 2, 1));
  expect(cells[0].output == plain[0] && cells[1].output == plain[1] && plain[0] != plain[1] &&
             cells[1].tag == 'b',
         "the wrong elements");
}

RSG_TEST(api, an_output_is_refused_just_if_it_has_a_byte_of_the_input) {
  const Network net({2, 3});
  const Predictor predictor(net, 1);
  std::vector<float> memory(200);
  const auto view = [&](Index first, Index columns, std::array<Index, 2> steps) {
    return rsg_matrix{&memory[first], RSG_F32, 3, columns, 4 * steps[0], 4 * steps[1]};
  };
  const auto element = [](const rsg_matrix& matrix, Index i) {
    return static_cast<const char*>(matrix.data) + i % 3 * matrix.row_stride +
           i / 3 * matrix.column_stride;
  };
  const std::vector<std::array<Index, 2>> layouts{{3, 1}, {1, 3}, {7, 2}, {-5, 1}, {2, -8}};
  for (const auto& x_steps : layouts) {
    for (const auto& out_steps : layouts) {
      for (Index first = 70; first < 130; ++first) {
        const rsg_matrix x = view(100, 2, x_steps);
        const rsg_matrix out = view(first, 3, out_steps);
        bool shared = false;
        for (Index i = 0; i < 54; ++i) shared = shared || element(x, i % 6) == element(out, i / 6);
        const rsg_status status = rsg_predict(net.get(), predictor.get(), &x, &out);
        expect_status(status, shared ? RSG_BAD_ARGUMENT : RSG_OK, shared ? "overlaps x" : "");
      }
    }
  }
}

RSG_TEST(api, copies_and_moves_leave_each_object_whole_or_empty) {
  static_assert(!std::is_copy_constructible_v<Trainer> && !std::is_copy_assignable_v<Trainer>);
  static_assert(!std::is_copy_constructible_v<Predictor> && !std::is_copy_assignable_v<Predictor>);
  static_assert(!std::is_copy_constructible_v<Cancel> && !std::is_copy_assignable_v<Cancel>);
  const Table x(4, 3);
  const Table y(4, 2);
  Network net({3, 5, 2});
  const auto before = net.to_bytes();
  std::vector<Network> kept(2, net);
  net = train(net, x.view(), y.view(), RunOptions(5), adam()).network;
  kept[0] = kept.front();
  const Network best = std::move(kept[0]);
  expect(best.to_bytes() == before && kept[1].to_bytes() == before && net.to_bytes() != before,
         "a copy followed its original");

  std::array trainers{Trainer(best, adam()), Trainer(net, adam())};
  trainers[1] = std::move(trainers[0]);
  expect(trainers[1].network().to_bytes() == before, "a move changed a trainer");
  int refused = 0;
  const auto count_refusal = [&](const auto& use) {
    try {
      use();
    } catch (const Error& error) {
      refused += error.status == RSG_BAD_ARGUMENT ? 1 : 0;
    }
  };
  std::vector<double> values;
  count_refusal([&] { values = kept[0].parameters(); });
  count_refusal([&] { trainers[0].step(x.view(), y.view()); });
  count_refusal([&] { trainers[0].gradient(x.view(), y.view(), values); });
  expect(refused == 3, refused, " uses of what was moved from were refused");
}

RSG_TEST(api, a_cancelled_run_keeps_its_work_and_a_second_thread_is_refused) {
  const Network net = dropping({7, 9, 2});
  const Table x(20, 7);
  const Table y(20, 2);
  const rsg_matrix in = x.view();
  const rsg_matrix targets = y.view();
  Cancel cancel;
  Trainer trainer(net, adam());
  rsg_status status = RSG_OK;
  std::thread runner([&] {
    status = rsg_trainer_run(trainer.get(), &in, &targets, nullptr, Index{1} << 40, cancel.get());
  });
  while (trainer.updates() == 0) std::this_thread::yield();
  const rsg_status second = rsg_trainer_step(trainer.get(), &in, &targets, nullptr, nullptr);
  cancel.set();
  runner.join();
  expect_status(second, RSG_BUSY, "in use");
  expect(status == RSG_CANCELLED, "status ", status);
  const Run unbroken = train(net, in, targets, RunOptions(trainer.updates()), adam());
  expect(unbroken.network.to_bytes() == trainer.network().to_bytes(), "the work was lost");

  RunOptions endless(Index{1} << 40);
  endless.cancel = cancel.get();
  for (const Run& run : {train(net, in, targets, endless), pretrain(net, in, endless, adam())})
    expect(run.cancelled && run.network.parameters() == net.parameters(), "a flag that was set");
}

RSG_TEST(api, the_solver_has_the_same_bits_on_threads_and_can_be_cancelled) {
  NetworkOptions shape;
  shape.activation = "tanh";
  const Network net({3, 19, 11, 2}, shape);
  for (const Index rows : {60, 400}) {  // the dual and the primal matrix
    const Table x(rows, 3);
    const Table y(rows, 2);
    const Table slopes(rows, 6);
    const rsg_matrix in = x.view();
    const rsg_matrix targets = y.view();
    const rsg_jacobians jacobian{slopes.values.data(), RSG_F64, rows, 2, 3, 48, 24, 8};
    const rsg_examples examples{
        sizeof examples, &in, &targets, nullptr, rows > 100 ? &jacobian : nullptr, 0};
    SolveOptions options;
    options.iterations = 2;
    const Run alone = solve(net, examples, options);
    expect(alone.report.updates == 2 && alone.report.ended_by == RSG_BY_ITERATIONS, "the report");
    expect(alone.report.weight_decay > 0 && alone.network.parameters() != net.parameters(),
           "no work");
    options.threads = 3;
    expect(solve(net, examples, options).network.to_bytes() == alone.network.to_bytes(), "threads");

    Cancel cancel;
    cancel.set();
    options.cancel = cancel.get();
    const Run stopped = solve(net, in, targets, options);
    expect(stopped.cancelled && stopped.report.ended_by == RSG_BY_INTERRUPTION,
           "a flag that was set");
  }
}

RSG_TEST(api, good_weights_rescue_a_trainer_that_diverged) {
  NetworkOptions shape;
  shape.output = "linear";
  const Network net({3, 2}, shape);
  Table x(4, 3);
  const Table y(4, 2);
  for (double& value : x.values) value *= 1e10;
  const rsg_matrix in = x.view();
  const rsg_matrix targets = y.view();
  TrainerOptions options;
  options.learning_rate = 1e30;
  options.optimizer = "momentum";
  Trainer trainer(net, options);
  expect_status(rsg_trainer_step(trainer.get(), &in, &targets, nullptr, nullptr), RSG_DIVERGED,
                "weights");
  expect_status(rsg_trainer_predict(trainer.get(), &in, &targets), RSG_DIVERGED, "weights");
  const std::vector<double> values = net.parameters();
  options.learning_rate = 1e-22;
  trainer.set_learning_rate(options.learning_rate);
  check(rsg_trainer_set_parameters(trainer.get(), values.data(), RSG_F64, std::ssize(values), 0));
  Trainer fresh(net, options);
  trainer.step(in, targets);
  fresh.step(in, targets);
  expect(trainer.to_bytes() == fresh.to_bytes(), "the divergence left a trace");
}

RSG_TEST(api, a_schedule_that_has_ended_can_be_replaced) {
  const Network net({3, 2});
  const Table x(4, 3);
  const Table y(4, 2);
  const rsg_matrix in = x.view();
  const rsg_matrix targets = y.view();
  TrainerOptions options = adam();
  Trainer unscheduled(net, options);
  options.schedule = "cosine";
  options.schedule_parameter = 1;
  Trainer trainer(net, options);
  trainer.step(in, targets);
  expect_status(rsg_trainer_step(trainer.get(), &in, &targets, nullptr, nullptr), RSG_BAD_ARGUMENT,
                "schedule ends");
  trainer.set_schedule(nullptr);
  trainer.step(in, targets);
  for (int step = 0; step < 2; ++step) unscheduled.step(in, targets);
  expect(trainer.to_bytes() == unscheduled.to_bytes(), "the old schedule left a trace");
}

RSG_TEST(api, bad_calls_give_a_code_and_a_cause) {
  const Network net({3, 4, 2});
  const Network other({3, 4, 2});
  const Predictor predictor(net, 2);
  const Trainer trainer(net, adam());
  const auto before = trainer.to_bytes();
  const Table x(2, 3);
  const Table y(2, 2);
  const auto predict = [&](rsg_matrix in, rsg_matrix out) {
    return rsg_predict(net.get(), predictor.get(), &in, &out);
  };
  const auto refused = [](rsg_status status, const char* words) {
    expect_status(status, RSG_BAD_ARGUMENT, words);
  };
  const rsg_matrix in = x.view();
  const rsg_matrix out = y.view();
  refused(rsg_predict(other.get(), predictor.get(), &in, &out), "another network");
  refused(predict(out, out), "x has shape (2, 2)");
  refused(predict(in, y.part(0, 1)), "out has shape (1, 2)");
  refused(predict({in.data, RSG_F64, 2, 3, 3, 1}, out), "strides are in bytes");
  refused(predict({in.data, 0, 2, 3, 24, 8}, out), "RSG_F32 or RSG_F64");
  refused(predict({nullptr, RSG_F64, 2, 3, 24, 8}, out), "x.data is NULL");
  refused(predict({in.data, RSG_F64, -2, 3, 24, 8}, out), "negative");
  refused(predict(in, {out.data, RSG_F64, 2, 2, 0, 8}), "overlap");
  refused(predict(in, {out.data, RSG_F64, 2, 2, 8, 8}), "overlap");
  expect(predict({nullptr, RSG_F64, 0, 3, 24, 8}, {nullptr, RSG_F64, 0, 2, 0, 0}) == RSG_OK,
         "no rows");

  std::vector<double> values = net.parameters();
  const auto count = static_cast<Index>(values.size());
  values[5] = HUGE_VAL;
  refused(rsg_trainer_apply(trainer.get(), values.data(), RSG_F64, count), "inf at row 5");
  refused(rsg_trainer_apply(trainer.get(), values.data(), RSG_F64, 3), "has 26 parameters");
  refused(rsg_trainer_set_parameters(trainer.get(), values.data(), RSG_F64, count, 0), "inf");
  refused(rsg_trainer_step(trainer.get(), &in, nullptr, nullptr, nullptr), "needs targets");
  expect(trainer.to_bytes() == before, "a refused call changed the trainer");

  rsg_trainer* made = trainer.get();
  const rsg_trainer_options blank{};
  refused(rsg_trainer_create(net.get(), &blank, &made), "not initialised");
  expect(made == nullptr, "the handle of a failed call");
  refused(rsg_trainer_create(net.get(), nullptr, &made), "needs a learning_rate");
  TrainerOptions unused;
  unused.learning_rate = 1;
  unused.beta1 = 0.5;
  refused(rsg_trainer_create(net.get(), &unused, &made), "beta1 is set");
  unused.optimizer = "momentum";
  unused.schedule_parameter = 2;
  refused(rsg_trainer_create(net.get(), &unused, &made), "schedule_parameter is set");
  expect_status(rsg_trainer_load("no/such/file", 1, &made), RSG_IO_ERROR, "no/such/file");
  expect(errno == ENOENT, "errno");
  const std::vector<char> file = net.to_bytes();
  expect_status(rsg_trainer_load_memory(file.data(), std::ssize(file), 1, &made), RSG_BAD_FILE,
                "not a trainer");
  expect_status(rsg_trainer_load_memory(file.data(), 100, 1, &made), RSG_BAD_FILE, "cut short");
}

}  // namespace
}  // namespace rsg::testing
