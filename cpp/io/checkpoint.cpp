#include "io/checkpoint.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "base/choice.hpp"
#include "io/description.hpp"

namespace rsg::io {
namespace {

constexpr Index point_columns = 5;
constexpr std::array early_ends{EndedBy::alpha, EndedBy::patience, EndedBy::caller};

const char* name_of(EndedBy rule) {
  return std::array{"", "alpha", "patience", "callback"}.at(static_cast<std::size_t>(rule));
}

Tensor tensor_of(const std::vector<double>& values, std::vector<Index> shape = {}) {
  if (shape.empty()) shape = {std::ssize(values)};
  return {"F64",
          std::move(shape),
          {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)}};
}

// None if it is absent.
std::vector<double> values_of(const Tensors& tensors, const char* name, Index multiple_of) {
  if (!tensors.contains(name)) return {};
  const std::string& bytes = tensors.at(name).bytes;
  if (bytes.empty() || bytes.size() % (multiple_of * sizeof(double)) != 0)
    refuse("the tensor ", name, " has a wrong size");
  std::vector<double> values(bytes.size() / sizeof(double));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

Snapshot trainer_on(const Architecture& architecture, Contents& contents) {
  if (!contents.is_trainer || !contents.snapshot.network.parameters.suits(architecture))
    refuse("it has no trainer of this network");
  contents.snapshot.network.architecture = architecture;
  return std::move(contents.snapshot);
}

RunState state_of(Contents contents, const Architecture& architecture) {
  const auto& [run, tensors] = contents.run;
  const std::vector<double> losses = values_of(tensors, "losses", 2);
  if (losses.empty()) refuse("it lacks the tensor losses");
  Recorder::State history{{}, run["spacing"].count(), {losses[0], run["batches"].count()}};
  const std::vector<double> points = values_of(tensors, "history", point_columns);
  for (auto row = points.begin(); row != points.end(); row += point_columns)
    history.points.push_back({std::llround(row[0]), row[1], row[2], row[3], row[4]});

  const Json& rate = run["learning_rate"];  // a list is never automatic, and the plan has it
  const Json& saved = run["rules"];
  RunRules rules{{rate.is_array() ? 0.0 : rate.number(), run["attempt"].count()},
                 values_of(tensors, "curve", 1),
                 saved["look_every"].count(),
                 saved["looks_without_gain"].count()};
  check_range("look_every", rules.look_every, 1, most_iterations);
  if (!saved["ended_by"].is_null())
    rules.ended_by = choose("ended_by", saved["ended_by"].string(), early_ends, name_of);
  if (const auto earlier = values_of(tensors, "attempts", 2); !earlier.empty()) {
    rules.attempt.best_rate = earlier[0];
    rules.attempt.best_score = earlier[1];
  }
  if (tensors.contains("best")) {
    Contents best = decode(Source::in_memory(tensors.at("best").bytes), "its best point");
    rules.best = {trainer_on(architecture, best), losses[1]};
  }
  return {trainer_on(architecture, contents), std::move(history), std::move(rules)};
}

}  // namespace

std::string encode_checkpoint(const RunState& state, const Json& identity) {
  const auto& [present, history, rules, stopped_at] = state;
  std::vector<double> points;
  for (const auto& [updates, seconds, loss, gradient, validation] : history.points)
    points.insert(points.end(),
                  {static_cast<double>(updates), seconds, loss, gradient, validation});
  Tensors tensors{{"history", tensor_of(points, {std::ssize(history.points), point_columns})},
                  {"losses", tensor_of({history.losses.sum, rules.best ? rules.best->loss : NAN})}};
  if (!rules.curve.empty()) tensors["curve"] = tensor_of(rules.curve);
  if (rules.attempt.number > 1)
    tensors["attempts"] = tensor_of({rules.attempt.best_rate, rules.attempt.best_score});
  if (rules.best) {
    const Snapshot& best = rules.best->snapshot;
    const std::string file = encode(best.network, best.options, best.state);
    tensors["best"] = {"U8", {std::ssize(file)}, file};
  }
  TrainerOptions first;
  first.learning_rate = rules.attempt.rate;
  const bool ended = rules.ended_by != EndedBy::nothing;
  const Json::Object run{
      {"identity", identity},
      {"learning_rate", describe(first)["learning_rate"]},
      {"attempt", rules.attempt.number},
      {"stopped_at", stopped_at ? Json(*stopped_at) : Json()},
      {"spacing", history.every},
      {"batches", history.losses.batches},
      {"rules", Json::Object{{"look_every", rules.look_every},
                             {"looks_without_gain", rules.looks_without_gain},
                             {"ended_by", ended ? Json(name_of(rules.ended_by)) : Json()}}}};
  return encode(present.network, present.options, present.state, {run, tensors});
}

RunState load_checkpoint(const std::string& path, const Architecture& architecture) {
  Contents contents = load(path);
  try {
    return state_of(std::move(contents), architecture);
  } catch (const std::invalid_argument& error) {
    throw BadFile(text("cannot resume from ", path, ": its run is malformed: ", error.what()));
  }
}

}  // namespace rsg::io
