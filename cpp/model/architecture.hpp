// Everything about a network but its weights: a list of stages over a table of named tensors.
//
// A row meets `x_scaling`, any `embedding`, the dense `layers` and `y_scaling`. What computes walks
// the stages. What stores, copies or constrains parameters walks `tensors`, and knows no layer.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/matrix.hpp"
#include "data/scaling.hpp"
#include "model/embedding.hpp"
#include "model/objectives.hpp"

namespace rsg {

constexpr Index most_layers = 65'536;
constexpr Index most_units = Index{1} << 24;
constexpr Index most_weights = Index{1} << 32;

// An option given as one number, or as one for each layer.
using PerLayer = std::variant<double, std::vector<double>>;

std::vector<double> for_each_layer(const char* name, const PerLayer& option, Index layers);

// By a tensor's key, such as "biases.1", or by its first word for all of a kind.
using Factors = std::map<std::string, double>;

// What a user asks for, unchecked.
struct NetworkOptions {
  std::vector<Index> widths;
  std::string activation = "sigmoid";
  std::string output = "sigmoid";
  std::optional<std::string> loss = std::nullopt;
  PerLayer keep = 1.0;
  std::string mask_per = "batch";
  std::optional<PerLayer> box = std::nullopt;  // infinity leaves a layer free
  std::optional<PerLayer> max_norm = std::nullopt;
  bool bias = true;
  std::string dtype = "float32";
  std::optional<PerLayer> loss_parameter = std::nullopt;  // a list has one for each output
  std::optional<EmbeddingOptions> embedding = std::nullopt;
  Factors rate_factors = {};
  Factors decay_factors = {};
};

struct AutoencoderOptions {
  Index visible;
  Index hidden;
  std::string activation = "sigmoid";
  std::string output = "sigmoid";
  double keep = 1;
  std::optional<double> box = std::nullopt;
  std::optional<double> max_norm = std::nullopt;
  bool bias = true;
  std::string dtype = "float32";
};

using ModelOptions = std::variant<NetworkOptions, AutoencoderOptions>;

// What a network carries along, and no arithmetic reads.
struct Notes {
  ModelOptions given;           // so that a defaulted loss stays defaulted
  std::uint64_t seed = 0;       // of the initial weights
  std::string metadata = "{}";  // a JSON object, in the form that io/json.hpp writes
  bool imported = false;        // its weights were trained by another library
};

// What model/activations.hpp says of one.
struct ActivationInfo {
  int index;  // in `Activations`
  const char* name;
  double gain, resting, steepest;
  bool slope_reads_sum, kink, zero_at_zero, homogeneous;
  const char *torch, *onnx, *onnx_float64;
};

std::span<const ActivationInfo> all_activations();

struct ObjectiveInfo {
  int index;  // in `Objectives`
  const char* output;
  const char* loss;
  Targets targets;
  bool separable;
  bool linear;  // its output
};

// An output's first entry has its default loss.
std::span<const ObjectiveInfo> all_objectives();

enum class MaskPer : std::uint8_t { batch, sample, weight };

const char* name_of(MaskPer mask_per);

enum class Role : std::uint8_t { weight, bias, rise, gain };

// An embedding's tensors come first.
constexpr Index rises_tensor = 0;
constexpr Index gains_tensor = 1;

// One array of parameters, and what applies to it in training.
struct TensorInfo {
  Role role;
  Index layer;   // in its name
  Index inputs;  // 1 for biases and gains
  Index outputs;
  Index rate;                  // which of the learning rates it takes
  bool fixed = false;          // at zero
  double box = HUGE_VAL;       // as given
  double limit = HUGE_VAL;     // the largest number of the network's type that is inside the box
  double max_norm = HUGE_VAL;  // of each output's weights
  double rate_factor = 1;
  double decay_factor = flat() ? 0 : 1;

  [[nodiscard]] bool flat() const { return role == Role::bias || role == Role::gain; }
  [[nodiscard]] bool embeds() const { return role == Role::rise || role == Role::gain; }
  [[nodiscard]] bool decays() const { return decay_factor > 0; }
  [[nodiscard]] Index size() const { return inputs * outputs; }
  // As users and files have it.
  [[nodiscard]] ArrayName name() const {
    if (embeds()) return role == Role::rise ? "rises" : "gains";
    return {role == Role::bias ? "biases" : "weights", layer};
  }
  [[nodiscard]] std::string key() const;
  [[nodiscard]] Shape shape() const { return {outputs, inputs, flat()}; }
};

// A dense stage.
struct Layer {
  Index inputs;
  Index outputs;
  double keep;  // the probability that an input, or with masks per weight a weight, is kept
  Index weights, biases;  // in `tensors`
  bool transposed;        // it reads the weights of the layer below, the other way round
};

// Checked options.
struct Architecture {
  explicit Architecture(const NetworkOptions& options);
  explicit Architecture(const AutoencoderOptions& options);

  [[nodiscard]] Index depth() const { return std::ssize(layers); }
  [[nodiscard]] Index inputs() const {
    return embedding ? embedding->inputs : layers.front().inputs;
  }
  [[nodiscard]] Index outputs() const { return layers.back().outputs; }
  [[nodiscard]] const TensorInfo& weights_of(Index l) const { return tensors[layers[l].weights]; }
  // How many layers, from the first on, have weights, a mask and a learning rate of their own.
  [[nodiscard]] Index matrices() const { return tensors.back().rate + 1; }
  // Whether the layer above reads layer l's weights too.
  [[nodiscard]] bool shares_weights(Index l) const {
    return l + 1 < depth() && layers[l + 1].transposed;
  }
  // Then its targets are its inputs.
  [[nodiscard]] bool is_autoencoder() const {
    return std::holds_alternative<AutoencoderOptions>(notes->given);
  }
  [[nodiscard]] Index weights() const;  // that a row meets
  // The mean share of layer l's weights that a step touches, and that of all the weights.
  [[nodiscard]] double share_in_use(Index l) const;
  [[nodiscard]] double share_in_use() const;
  // Whether the outputs may be in units of their own.
  [[nodiscard]] bool predicts_values() const { return objective.targets == Targets::any; }
  // Of predictions and their derivatives. Float32 would lose a small spread around a large shift.
  [[nodiscard]] ElementType result_type() const { return y_scaling ? ElementType::float64 : type; }

  // Throws if it has an embedding, which `what` cannot take.
  void refuse_embedding(const Message& what) const;

  // An autoencoder's outputs take the inputs' scaling, so it has no `y`.
  [[nodiscard]] Architecture scaled(const SharedScaling& x, const SharedScaling& y) const;
  [[nodiscard]] Architecture noted(std::uint64_t seed, std::string metadata,
                                   bool imported = false) const;

  ActivationInfo activation;
  ObjectiveInfo objective;
  MaskPer mask_per;
  bool bias;
  ElementType type;
  std::vector<TensorInfo> tensors;  // in the order of flat parameter vectors
  std::vector<Layer> layers;
  // One for each output, padded to whole vectors of any instruction set. Most losses have none.
  std::vector<double> loss_parameters;
  SharedScaling x_scaling;
  SharedScaling y_scaling;
  std::shared_ptr<const Embedding> embedding;
  std::shared_ptr<const Notes> notes;
};

}  // namespace rsg
