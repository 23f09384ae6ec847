#include "io/description.hpp"

namespace rsg::io {
namespace {

constexpr const char* exact = "exact";

Json json_of(const PerLayer& option) {
  const auto* list = std::get_if<std::vector<double>>(&option);
  return list != nullptr ? Json::list(*list) : Json(std::get<double>(option));
}

template <class T>
Json json_of(const std::optional<T>& option) {
  if (!option) return {};
  if constexpr (std::is_same_v<T, PerLayer>) {
    return json_of(*option);
  } else {
    return *option;
  }
}

std::optional<double> limit(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.number());
}

PerLayer per_layer(const Json& value) {
  if (!value.is_array()) return value.number();
  std::vector<double> each;
  for (const Json& entry : value.array()) each.push_back(limit(entry).value_or(HUGE_VAL));
  return each;
}

std::optional<PerLayer> limits(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(per_layer(value));
}

Json::Object own_arguments(const NetworkOptions& options) {
  return {{"widths", Json::list(options.widths)},
          {"loss", json_of(options.loss)},
          {"mask_per", options.mask_per}};
}

Json::Object own_arguments(const AutoencoderOptions& options) {
  return {{"visible", options.visible}, {"hidden", options.hidden}};
}

Architecture built(const std::string& kind, const Json& given) {
  const std::string& activation = given["activation"].string();
  const std::string& output = given["output"].string();
  if (kind == "autoencoder") {
    return Architecture(AutoencoderOptions{given["visible"].count(), given["hidden"].count(),
                                           activation, output, given["keep"].number(),
                                           limit(given["box"]), limit(given["max_norm"]),
                                           given["bias"].flag(), given["dtype"].string()});
  }
  if (kind != "network") refuse("it holds the unknown kind of model ", excerpt(kind));
  return Architecture(
      NetworkOptions{given["widths"].counts(), activation, output,
                     given["loss"].is_null() ? std::nullopt : std::optional(given["loss"].string()),
                     per_layer(given["keep"]), given["mask_per"].string(), limits(given["box"]),
                     limits(given["max_norm"]), given["bias"].flag(), given["dtype"].string()});
}

Json json_of(const Schedule& schedule) {
  if (const auto exponent = schedule.exponent())
    return Json::Object{{"name", "power"}, {"exponent", *exponent}};
  if (const auto length = schedule.length())
    return Json::Object{{"name", "cosine"}, {"iterations", *length}};
  return {};
}

// The name comes first, since an optimizer that this release lacks may have other entries.
Optimizer described_optimizer(const Json& optimizer) {
  const std::string& name = optimizer["name"].string();
  if (!Optimizer::exists(name)) refuse("it has the unknown optimizer ", excerpt(name));
  return Optimizer::named(name, optimizer["beta1"].number(), optimizer["beta2"].number(),
                          optimizer["epsilon"].number());
}

}  // namespace

void refuse_unknown(const Json& given, const Json& understood) {
  for (const auto& [key, value] : given.object()) {
    if (!understood.has(key)) refuse("it has the unknown option ", excerpt(key));
    if (value.is_object()) refuse_unknown(value, understood[key]);
  }
}

std::string checked_metadata(std::string_view json) {
  try {
    return Json(Json::parse(json, most_metadata_nesting).object()).dump();
  } catch (const std::invalid_argument& error) {
    refuse("metadata: ", error.what());
  }
}

Json::Object describe(const Architecture& architecture) {
  const auto arguments = [](const auto& options) {
    Json::Object all = own_arguments(options);
    all.insert({{"activation", options.activation},
                {"output", options.output},
                {"keep", json_of(PerLayer(options.keep))},
                {"box", json_of(options.box)},
                {"max_norm", json_of(options.max_norm)},
                {"bias", options.bias},
                {"dtype", options.dtype}});
    return all;
  };
  const Notes& notes = *architecture.notes;
  Json::Object description{{"kind", architecture.is_autoencoder() ? "autoencoder" : "network"},
                           {"architecture", std::visit(arguments, notes.given)},
                           {"seed", notes.seed},
                           {"metadata", Json::parse(notes.metadata)}};
  if (notes.imported) description["imported"] = true;
  return description;
}

Architecture described_architecture(const Json& description) {
  return built(description["kind"].string(), description["architecture"])
      .noted(description["seed"].seed(), checked_metadata(description["metadata"].dump()),
             description.object().contains("imported") && description["imported"].flag());
}

Json describe(const TrainerOptions& options, const Schedule& schedule) {
  const Optimizer& optimizer = options.optimizer;
  const auto& probes = options.penalty.probes;
  return Json::Object{{"learning_rate", json_of(options.learning_rate)},
                      {"schedule", json_of(schedule)},
                      {"batch_size", options.batch_size},
                      {"sampling", name_of(options.sampling)},
                      {"optimizer", Json::Object{{"name", optimizer.name},
                                                 {"beta1", optimizer.beta1},
                                                 {"beta2", optimizer.beta2},
                                                 {"epsilon", optimizer.epsilon}}},
                      {"weight_decay", options.weight_decay},
                      {"jacobian_penalty", options.penalty.strength},
                      {"jacobian_probes", probes ? Json(*probes) : Json(exact)},
                      {"update", name_of(options.update)},
                      {"seed", options.seed}};
}

TrainerOptions described_options(const Json& trainer) {
  const Json& probes = trainer["jacobian_probes"];
  const bool all_probes = probes.is_string() && probes.string() == exact;
  return {.learning_rate = per_layer(trainer["learning_rate"]),
          .batch_size = trainer["batch_size"].count(),
          .seed = trainer["seed"].seed(),
          .update = update_named(trainer["update"].string()),
          .penalty = {trainer["jacobian_penalty"].number(),
                      all_probes ? std::nullopt : std::optional(probes.count())},
          .optimizer = described_optimizer(trainer["optimizer"]),
          .weight_decay = trainer["weight_decay"].number(),
          .sampling = sampling_named(trainer["sampling"].string())};
}

Schedule described_schedule(const Json& trainer) {
  const Json& schedule = trainer["schedule"];
  if (schedule.is_null()) return {};
  const std::string& name = schedule["name"].string();
  if (name == "power") return Schedule::power(schedule["exponent"].number());
  if (name != "cosine") refuse("it has the unknown schedule ", excerpt(name));
  return Schedule::cosine(schedule["iterations"].count());
}

}  // namespace rsg::io
