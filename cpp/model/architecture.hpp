// Everything about a network but its weights.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/matrix.hpp"
#include "data/scaling.hpp"
#include "model/objectives.hpp"

namespace rsg {

constexpr Index most_layers = 65'536;
constexpr Index most_units = Index{1} << 24;
constexpr Index most_weights = Index{1} << 32;

// An option given as one number, or as one for each layer.
using PerLayer = std::variant<double, std::vector<double>>;

std::vector<double> for_each_layer(const char* name, const PerLayer& option, Index layers);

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

struct ActivationInfo {
  int index;  // in `Activations`
  const char* name;
  double gain;
  double resting;
};

struct ObjectiveInfo {
  int index;  // in `Objectives`
  const char* output;
  const char* loss;
  Targets targets;
};

enum class MaskPer : std::uint8_t { batch, sample, weight };

const char* name_of(MaskPer mask_per);

struct Layer {
  Index inputs;
  Index outputs;
  double keep;      // the probability that an input, or with masks per weight a weight, is kept
  double box;       // as given; infinity if the layer is free
  double limit;     // the largest number of the network's type that is inside the box
  double max_norm;  // infinity if there is none
};

// Checked options.
struct Architecture {
  explicit Architecture(const NetworkOptions& options);
  explicit Architecture(const AutoencoderOptions& options);

  [[nodiscard]] Index depth() const { return std::ssize(layers); }
  [[nodiscard]] Index inputs() const { return layers.front().inputs; }
  [[nodiscard]] Index outputs() const { return layers.back().outputs; }
  // The layers that have weights, a mask and a learning rate of their own.
  [[nodiscard]] Index matrices() const { return tied ? 1 : depth(); }
  [[nodiscard]] Index weights() const;  // that a row meets
  // The mean share of layer l's weights that a step touches, and that of all the weights.
  [[nodiscard]] double share_in_use(Index l) const;
  [[nodiscard]] double share_in_use() const;
  // Whether the outputs may be in units of their own.
  [[nodiscard]] bool predicts_values() const { return objective.targets == Targets::any; }
  // Of predictions and their derivatives. Float32 would lose a small spread around a large shift.
  [[nodiscard]] ElementType result_type() const { return y_scaling ? ElementType::float64 : type; }

  // An autoencoder's outputs take the inputs' scaling, so it has no `y`.
  [[nodiscard]] Architecture scaled(const SharedScaling& x, const SharedScaling& y) const;
  [[nodiscard]] Architecture noted(std::uint64_t seed, std::string metadata,
                                   bool imported = false) const;

  ActivationInfo activation;
  ObjectiveInfo objective;
  MaskPer mask_per;
  bool bias;
  ElementType type;
  bool tied = false;  // an autoencoder: the second of two layers uses the first one's transpose
  std::vector<Layer> layers;
  SharedScaling x_scaling;
  SharedScaling y_scaling;
  std::shared_ptr<const Notes> notes;
};

}  // namespace rsg
