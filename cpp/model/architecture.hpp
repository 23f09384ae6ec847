// Everything about a network but its weights.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/matrix.hpp"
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
  bool bias = true;
  std::string dtype = "float32";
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

enum class MaskPer : std::uint8_t { batch, sample };

const char* name_of(MaskPer mask_per);

struct Layer {
  Index inputs;
  Index outputs;
  double keep;   // the probability that an input is kept
  double box;    // as given; infinity if the layer is free
  double limit;  // the largest number of the network's type that is inside the box
};

// Checked options.
struct Architecture {
  explicit Architecture(const NetworkOptions& options);

  [[nodiscard]] Index depth() const { return std::ssize(layers); }
  [[nodiscard]] Index inputs() const { return layers.front().inputs; }
  [[nodiscard]] Index outputs() const { return layers.back().outputs; }

  ActivationInfo activation;
  ObjectiveInfo objective;
  MaskPer mask_per;
  bool bias;
  ElementType type;
  std::vector<Layer> layers;
};

}  // namespace rsg
