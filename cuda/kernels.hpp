// The kernels, as the host driver sees them. All have blocks of `block_threads`.
#pragma once

#include "base/matrix.hpp"

namespace rsg::cuda {

struct Kernel {
  void* handle;
  unsigned shared_bytes;
};

// A tile is a square of a product's result, with one of these sides.
constexpr int tile_sizes = 3;
constexpr int tile_edge(int size) { return 16 << size; }

struct Kernels {
  Kernel draw_masks, gather;
  Kernel pass[tile_sizes], transposed_pass[tile_sizes];
  Kernel fused_layers;
  Kernel update[tile_sizes];
  Kernel embed, update_embedding;
  Kernel descend, limit_norms, projected_norms;
  Kernel tally, load_tangents, store, survey;
};

const Kernels& kernels_for(ElementType real);

}  // namespace rsg::cuda
