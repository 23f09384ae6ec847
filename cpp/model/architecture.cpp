#include "model/architecture.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "base/choice.hpp"
#include "model/losses.hpp"

namespace rsg {
namespace {

template <class Activation>
constexpr const char* onnx_in_float64() {
  if constexpr (requires { Activation::onnx_float64; }) return Activation::onnx_float64;
  return Activation::onnx;
}

template <class... Each>
constexpr auto describe_activations(TypeList<Each...> /*list*/) {
  int index = 0;
  return std::array{ActivationInfo{index++, Each::name, Each::gain, Each::resting, Each::steepest,
                                   Each::slope_reads_sum, Each::kink, Each::zero_at_zero,
                                   Each::homogeneous, Each::torch, Each::onnx,
                                   onnx_in_float64<Each>()}...};
}

template <class... Each>
constexpr auto describe_objectives(TypeList<Each...> /*list*/) {
  int index = 0;
  return std::array{ObjectiveInfo{index++, Each::output_name, Each::loss_name, Each::targets,
                                  Each::separable, std::is_base_of_v<LinearOutput, Each>}...};
}

constexpr auto activations = describe_activations(Activations{});
constexpr auto objectives = describe_objectives(Objectives{});

ObjectiveInfo choose_objective(const NetworkOptions& options) {
  const auto usual = choose("output", options.output, objectives, [](auto o) { return o.output; });
  if (!options.loss) return usual;
  std::vector<ObjectiveInfo> suitable;
  for (const auto& objective : objectives) {
    if (options.output == objective.output) suitable.push_back(objective);
  }
  return choose(
      "loss", *options.loss, suitable, [](auto o) { return o.loss; },
      Message::of(" for ", Option{"output", options.output}));
}

void check_widths(const std::vector<Index>& widths) {
  const Index layers = std::ssize(widths) - 1;
  if (layers < 1 || layers > most_layers) {
    refuse(Option{"widths"}, " needs from 2 to ", most_layers + 1,
           " entries, from the inputs to the outputs, ", "but has ", widths.size());
  }
  Index weights = 0;
  for (Index l = 0; l <= layers; ++l) {
    if (widths[l] < 1 || widths[l] > most_units) {
      refuse(Option{"widths"}, Subscript{l}, " is ", widths[l], ": a width must be from 1 to ",
             most_units);
    }
    if (l > 0) weights += widths[l - 1] * widths[l];
    if (weights > most_weights)
      refuse(Option{"widths"}, " asks for more than ", most_weights, " weights");
  }
}

std::vector<double> boxes(const std::optional<PerLayer>& box, Index layers) {
  std::vector<double> each = for_each_layer("box", box.value_or(HUGE_VAL), layers);
  if (box && std::holds_alternative<double>(*box)) {
    if (layers == 1) {
      refuse("one number for box limits the hidden layers, and this network has none: ",
             "pass box=[", each[0], "] to limit its only layer");
    }
    each.back() = HUGE_VAL;
  }
  return each;
}

double inner_limit(double box, ElementType type) {
  if (!(box > 0)) refuse(Option{"box"}, " must be positive, or None for a free layer, not ", box);
  if (box < smallest_value(type))
    refuse(Option{"box"}, " is ", box, ", which is too small for ", name_of(type));
  if (box > largest_value(type)) return HUGE_VAL;
  return with_real(type, [&]<class T>(T) -> double {
    const auto nearest = static_cast<T>(box);
    return nearest > box ? std::nextafter(nearest, T{0}) : nearest;
  });
}

void check_max_norm(const TensorInfo& weights, ElementType type) {
  if (!(weights.max_norm > 0)) {
    refuse(Option{"max_norm"}, " must be positive, or None for a free layer, not ",
           weights.max_norm);
  }
  if (weights.max_norm < std::sqrt(smallest_value(type))) {
    refuse(Option{"max_norm"}, " is ", weights.max_norm, ", which is too small for ",
           name_of(type));
  }
  if (std::isfinite(weights.box) && std::isfinite(weights.max_norm)) {
    refuse("layer ", Position{weights.layer}, " has a ", Option{"box"}, " and a ",
           Option{"max_norm"},
           ", but takes one or the other: ", "in a list, None leaves a layer free of either");
  }
}

// A tensor's own entry overrides that of its kind.
void set_factors(const char* option, const Factors& factors, double TensorInfo::* member,
                 std::vector<TensorInfo>& tensors) {
  const bool rate = member == &TensorInfo::rate_factor;
  for (const auto& [key, factor] : factors) {  // in order, so a kind comes first
    bool found = false;
    for (TensorInfo& tensor : tensors) {
      if (key != tensor.name().word && key != tensor.key()) continue;
      if (!rate && tensor.role == Role::bias)
        refuse(Option{option}, " has \"", key, "\", but biases never decay");
      tensor.*member = factor;
      found = true;
    }
    if (!found) {
      refuse(
          Option{option}, " has \"", key, R"(", but this network has no such tensor: )",
          R"(the names are like "weights" and "biases.0", and an embedding's "rises" and "gains")");
    }
    if (!(factor >= (rate ? 1e-9 : 0) && factor <= 1e9)) {
      refuse(Option{option}, " has ", factor, " for \"", key, "\": a factor must be from ",
             rate ? 1e-9 : 0, " to ", 1e9);
    }
  }
}

// The encoder and an untied decoder, so that the options of both are checked.
NetworkOptions unfold(const AutoencoderOptions& options) {
  check_range("visible", options.visible, 1, most_units);
  check_range("hidden", options.hidden, 1, most_units);
  if (options.output == Exp::name)
    refuse(R"(output cannot be "exp" in an autoencoder, whose loss is the squared one)");
  return {.widths = {options.visible, options.hidden, options.visible},
          .activation = options.activation,
          .output = options.output,
          .loss = Squared<LinearOutput>::loss_name,
          .keep = std::vector{options.keep, 1.0},
          .mask_per = name_of(MaskPer::sample),
          .box = std::vector{options.box.value_or(HUGE_VAL), HUGE_VAL},
          .max_norm = std::vector{options.max_norm.value_or(HUGE_VAL), HUGE_VAL},
          .bias = options.bias,
          .dtype = options.dtype};
}

}  // namespace

std::span<const ActivationInfo> all_activations() { return activations; }

std::span<const ObjectiveInfo> all_objectives() { return objectives; }

const char* name_of(MaskPer mask_per) {
  return std::array{"batch", "sample", "weight"}[static_cast<std::size_t>(mask_per)];
}

std::vector<double> for_each_layer(const char* name, const PerLayer& option, Index layers) {
  const auto* list = std::get_if<std::vector<double>>(&option);
  std::vector<double> each =
      list != nullptr ? *list : std::vector(layers, std::get<double>(option));
  if (std::ssize(each) != layers) {
    refuse(Option{name}, " must be one number or a list of ", layers,
           ", one for each layer, but has ", each.size(), " entries");
  }
  return each;
}

std::string TensorInfo::key() const {
  return embeds() ? name().word : text(name().word, '.', layer);
}

Architecture::Architecture(const NetworkOptions& options)
    : activation(choose("activation", options.activation, activations,
                        [](auto choice) { return choice.name; })),
      objective(choose_objective(options)),
      mask_per(choose("mask_per", options.mask_per,
                      std::array{MaskPer::batch, MaskPer::sample, MaskPer::weight},
                      [](auto choice) { return name_of(choice); })),
      bias(options.bias),
      type(choose("dtype", options.dtype, std::array{ElementType::float32, ElementType::float64},
                  [](auto choice) { return name_of(choice); })),
      notes(std::make_shared<Notes>(Notes{options})) {
  std::vector<Index> widths = options.widths;
  check_widths(widths);
  if (options.embedding) {
    embedding = std::make_shared<Embedding>(*options.embedding, widths.front(), nullptr);
    widths.front() = embedding->features();
    check_widths(widths);
    tensors.push_back({Role::rise, 0, embedding->bins * embedding->size, embedding->count(), 0});
    tensors.push_back({Role::gain, 0, 1, embedding->features(), 0});
  }
  if (options.output == SoftmaxOutput::output_name && widths.back() == 1) {
    refuse("a softmax over one output is always 1: give it an output for each class, or use ",
           Option{"output", "sigmoid"}, " with ", Option{"loss", "log"});
  }
  const Index count = std::ssize(widths) - 1;
  const auto keep = for_each_layer("keep", options.keep, count);
  const auto box = boxes(options.box, count);
  const auto max_norm = for_each_layer("max_norm", options.max_norm.value_or(HUGE_VAL), count);
  for (Index l = 0; l < count; ++l) {
    if (!(keep[l] > 0 && keep[l] <= 1)) {
      refuse(Option{"keep"},
             " is the probability of keeping a unit: it must be above 0 and at most 1, not ",
             keep[l]);
    }
    if (keep[l] < 0x1p-32)
      refuse(Option{"keep"}, " is ", keep[l], ", but masks resolve nothing below 2^-32");
    const Index inputs = widths[l];
    const Index outputs = widths[l + 1];
    const Index first = std::ssize(tensors);
    tensors.push_back({Role::weight, l, inputs, outputs, l, false, box[l],
                       inner_limit(box[l], type), max_norm[l]});
    check_max_norm(tensors.back(), type);
    tensors.push_back({Role::bias, l, 1, outputs, l, !bias});
    layers.push_back({inputs, outputs, keep[l], first, first + 1, false});
  }
  if (embedding && keep[0] < 1)
    refuse("an embedding's features are never dropped: give ", Option{"keep"},
           " as a list that starts with 1");
  set_factors("rate_factors", options.rate_factors, &TensorInfo::rate_factor, tensors);
  set_factors("decay_factors", options.decay_factors, &TensorInfo::decay_factor, tensors);
  loss_parameters = checked_loss_parameters(options, *this);
}

// The decoder gives up its own weights, and its biases move at the encoder's rate.
Architecture::Architecture(const AutoencoderOptions& options) : Architecture(unfold(options)) {
  Layer& decoder = layers.back();
  tensors.erase(tensors.begin() + decoder.weights);
  tensors.back().rate = 0;
  decoder.weights = layers.front().weights;
  decoder.biases = std::ssize(tensors) - 1;
  decoder.transposed = true;
  notes = std::make_shared<Notes>(Notes{options});
}

Architecture Architecture::noted(std::uint64_t seed, std::string metadata, bool imported) const {
  Architecture result = *this;
  result.notes = std::make_shared<Notes>(Notes{notes->given, seed, std::move(metadata), imported});
  return result;
}

Index Architecture::weights() const {
  Index count = 0;
  for (const Layer& layer : layers) count += layer.inputs * layer.outputs;
  return count;
}

double Architecture::share_in_use(Index l) const {
  if (mask_per != MaskPer::batch) return 1;
  return layers[l].keep * (l + 1 < depth() ? layers[l + 1].keep : 1);
}

double Architecture::share_in_use() const {
  double used = 0;
  for (Index l = 0; l < depth(); ++l) {
    used += static_cast<double>(layers[l].inputs * layers[l].outputs) * share_in_use(l);
  }
  return used / static_cast<double>(weights());
}

void Architecture::refuse_embedding(const Message& what) const {
  if (embedding) refuse(what, " cannot take a network with an embedding");
}

Architecture Architecture::scaled(const SharedScaling& x, const SharedScaling& y) const {
  if (is_autoencoder() && y)
    refuse("an autoencoder's targets are its inputs: it takes no scaling for y");
  const auto check = [](const char* name, const SharedScaling& scaling, Index width) {
    if (scaling && std::ssize(scaling->shift) != width) {
      refuse(name, "_shift and ", name, "_scale have ", scaling->shift.size(),
             " entries, but the network needs ", width);
    }
  };
  check("x", x, inputs());
  check("y", y, outputs());
  Architecture result = *this;
  result.x_scaling = x;
  if (embedding) result.embedding = std::make_shared<Embedding>(*embedding, inputs(), x.get());
  result.y_scaling = is_autoencoder() ? x : y;
  if (result.y_scaling && !predicts_values()) {
    refuse(
        is_autoencoder()
            ? R"(standardized inputs leave [0, 1], so this autoencoder needs output="linear")"
            : R"(y can be standardized only for output="linear", and not under the hinge loss: scale x alone)");
  }
  return result;
}

}  // namespace rsg
