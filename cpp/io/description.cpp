#include "io/description.hpp"

namespace rsg::io {
namespace {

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
  Json loss = json_of(options.loss);
  if (options.loss_parameter)
    loss = Json::Object{{"name", loss}, {"parameter", json_of(options.loss_parameter)}};
  Json::Object all{
      {"widths", Json::list(options.widths)}, {"loss", loss}, {"mask_per", options.mask_per}};
  if (const auto& embedding = options.embedding) {
    all["embedding"] = Json::Object{{"columns", Json::list(embedding->columns)},
                                    {"bins", embedding->bins},
                                    {"size", embedding->size},
                                    {"clip", json_of(embedding->clip)}};
  }
  const auto add = [&](const char* name, const Factors& factors) {
    if (!factors.empty()) all[name] = Json::Object(factors.begin(), factors.end());
  };
  add("rate_factors", options.rate_factors);
  add("decay_factors", options.decay_factors);
  return all;
}

Json::Object own_arguments(const AutoencoderOptions& options) {
  return {{"visible", options.visible}, {"hidden", options.hidden}};
}

Factors factors_in(const Json& given, const char* name) {
  Factors factors;
  if (!given.has(name)) return factors;
  for (const auto& [key, factor] : given[name].object()) factors[key] = factor.number();
  return factors;
}

EmbeddingOptions embedding_of(const Json& given, const KnotReader& read_knots) {
  EmbeddingOptions options{given["columns"].counts(),
                           given["bins"].count(),
                           given["size"].count(),
                           limit(given["clip"]),
                           {}};
  options.check_sizes();
  options.knots = read_knots(std::ssize(options.columns), options.bins + 1);
  return options;
}

Architecture built(const std::string& kind, const Json& given, const KnotReader& read_knots) {
  const std::string& activation = given["activation"].string();
  const std::string& output = given["output"].string();
  if (kind == "autoencoder") {
    return Architecture(AutoencoderOptions{given["visible"].count(), given["hidden"].count(),
                                           activation, output, given["keep"].number(),
                                           limit(given["box"]), limit(given["max_norm"]),
                                           given["bias"].flag(), given["dtype"].string()});
  }
  if (kind != "network") refuse("it holds the unknown kind of model ", excerpt(kind));
  NetworkOptions options{given["widths"].counts(),
                         activation,
                         output,
                         std::nullopt,
                         per_layer(given["keep"]),
                         given["mask_per"].string(),
                         limits(given["box"]),
                         limits(given["max_norm"]),
                         given["bias"].flag(),
                         given["dtype"].string()};
  if (const Json& loss = given["loss"]; loss.is_object()) {
    options.loss = loss["name"].string();
    options.loss_parameter = per_layer(loss["parameter"]);
  } else if (!loss.is_null()) {
    options.loss = loss.string();
  }
  if (given.has("embedding")) options.embedding = embedding_of(given["embedding"], read_knots);
  options.rate_factors = factors_in(given, "rate_factors");
  options.decay_factors = factors_in(given, "decay_factors");
  return Architecture(options);
}

Json json_of(const Schedule& schedule) {
  if (const auto exponent = schedule.exponent())
    return Json::Object{{"name", "power"}, {"exponent", *exponent}};
  const auto length = schedule.length();
  if (!length) return {};
  if (schedule.warmup() == 0) return Json::Object{{"name", "cosine"}, {"iterations", *length}};
  // A name of its own, since release 0.1.0 passes over an unknown entry but not an unknown name.
  return Json::Object{
      {"name", "warmup_cosine"}, {"iterations", *length}, {"warmup", schedule.warmup()}};
}

Json json_of(const Optimizer& optimizer) {
  return Json::Object{{"name", optimizer.name},
                      {"beta1", optimizer.beta1},
                      {"beta2", optimizer.beta2},
                      {"epsilon", optimizer.epsilon}};
}

// A file leaves this option out at its default.
constexpr const char* optional_entry = "jacobian_weight";

template <class T>
Json option_json(const T& option) {
  if constexpr (Choice<T>) {
    return name_of(option);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return option;
  } else if constexpr (std::is_same_v<T, Probes>) {
    return std::visit([](const auto& value) { return Json(value); }, option);
  } else {
    return json_of(option);
  }
}

void read(const Json& given, double& option) { option = given.number(); }
void read(const Json& given, Index& option) { option = given.count(); }
void read(const Json& given, std::uint64_t& option) { option = given.seed(); }
void read(const Json& given, PerLayer& option) { option = per_layer(given); }

void read(const Json& given, Probes& option) {
  option = given.is_string() ? Probes(given.string()) : Probes(given.count());
}

// The name comes first, since an optimizer that this release lacks may have other entries.
void read(const Json& given, Optimizer& option) {
  const std::string& name = given["name"].string();
  if (!Optimizer::exists(name)) refuse("it has the unknown optimizer ", excerpt(name));
  option = Optimizer::named(name, given["beta1"].number(), given["beta2"].number(),
                            given["epsilon"].number());
}

void read(const Json& given, Schedule& option) {
  if (given.is_null()) return;
  const std::string& name = given["name"].string();
  if (name == "power") {
    option = Schedule::power(given["exponent"].number());
  } else if (name == "cosine") {
    option = Schedule::cosine(given["iterations"].count());
  } else if (name == "warmup_cosine") {
    option = Schedule::cosine(given["iterations"].count(), given["warmup"].count());
  } else {
    refuse("it has the unknown schedule ", excerpt(name));
  }
}

template <class T>
void read(const Json& trainer, const char* name, T& option) {
  if (name == std::string_view(optional_entry) && !trainer.has(name)) return;
  if constexpr (Choice<T>) {
    option = named<T>(name, trainer[name].string());
  } else {
    read(trainer[name], option);
  }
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

Architecture described_architecture(const Json& description, const KnotReader& read_knots) {
  return built(description["kind"].string(), description["architecture"], read_knots)
      .noted(description["seed"].seed(), checked_metadata(description["metadata"].dump()),
             description.object().contains("imported") && description["imported"].flag());
}

Json describe(const TrainerOptions& options) {
#define RSG_ENTRY(name, ...) {#name, option_json(options.name)},
  Json::Object all{RSG_STORED_OPTIONS(RSG_ENTRY)};
#undef RSG_ENTRY
  if (options.jacobian_weight == TrainerOptions().jacobian_weight) all.erase(optional_entry);
  return all;
}

TrainerOptions described_options(const Json& trainer) {
  TrainerOptions options;
#define RSG_READ(name, ...) read(trainer, #name, options.name);
  RSG_STORED_OPTIONS(RSG_READ)
#undef RSG_READ
  return options;
}

}  // namespace rsg::io
