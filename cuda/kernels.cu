#include <utility>

#include "cuda/kernels.hpp"
#include "cuda/kernels/arrays.cuh"
#include "cuda/kernels/embedding.cuh"
#include "cuda/kernels/fused_layers.cuh"
#include "cuda/kernels/masks.cuh"
#include "cuda/kernels/norms.cuh"
#include "cuda/kernels/tally.cuh"
#include "cuda/kernels/update.cuh"

namespace rsg::cuda {
namespace {

template <class T, int Size>
constexpr unsigned tile_bytes = sizeof(typename Tile<T, tile_edge(Size)>::Shared);

template <class T, int... Size>
Kernels table(std::integer_sequence<int, Size...> /*sizes*/) {
  return {.draw_masks = {handle_of(draw_masks<T>), sizeof(WarpCounts)},
          .gather = {handle_of(gather<T>), 0},
          .pass = {{handle_of(pass<T, tile_edge(Size), Depth::down>), tile_bytes<T, Size>}...},
          .transposed_pass = {{handle_of(pass<T, tile_edge(Size), Depth::along>),
                               tile_bytes<T, Size>}...},
          .fused_layers = {handle_of(fused_layers<T>), sizeof(FusedSums<T>)},
          .update = {{handle_of(update<T, tile_edge(Size)>), tile_bytes<T, Size>}...},
          .embed = {handle_of(embed<T>), 0},
          .update_embedding = {handle_of(update_embedding<T>), 0},
          .descend = {handle_of(descend<T>), 0},
          .limit_norms = {handle_of(limit_norms<T>), sizeof(NormScratch<T>)},
          .projected_norms = {handle_of(projected_norms<T>), sizeof(WarpSums)},
          .tally = {handle_of(tally<T>), sizeof(SlotLosses)},
          .load_tangents = {handle_of(load_tangents<T>), 0},
          .store = {handle_of(store<T>), 0},
          .survey = {handle_of(survey<T>), sizeof(WarpRanges)}};
}

}  // namespace

const Kernels& kernels_for(ElementType real) {
  static const Kernels narrow = table<float>(std::make_integer_sequence<int, tile_sizes>());
  static const Kernels wide = table<double>(std::make_integer_sequence<int, tile_sizes>());
  return real == ElementType::float32 ? narrow : wide;
}

}  // namespace rsg::cuda
