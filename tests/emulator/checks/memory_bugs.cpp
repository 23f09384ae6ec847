// Planted bugs that only the sanitizers catch. Each ends the process, so each is a suite of its
// own.
#include "bench.hpp"

namespace rsg::testing {
namespace {

__global__ void write_global(Job job) { job.data()[threadIdx.x + (job.bug ? 1 : 0)] = 1; }

__global__ void write_shared(Job job) {
  float* const tile = emulator::shared_memory<Tile>();
  tile[threadIdx.x + (job.bug ? 1 : 0)] = 1;
  __syncthreads();
  job.data()[threadIdx.x] = tile[threadIdx.x];
}

// Clang checks alignment when a reference is bound, but not when a whole struct is copied.
__global__ void load_four(Job job) {
  const auto& place = *reinterpret_cast<const float4*>(job.data() + (job.bug ? 2 : 4));
  const float4 four = place;
  __syncthreads();
  job.data()[threadIdx.x] = four.x + four.y + four.z + four.w + 1;
}

RSG_TEST(twins, stay_in_bounds_and_aligned) {
  for (const auto kernel : {write_global, write_shared, load_four}) {
    expect(gives_ones(kernel, false), "a correct twin is wrong");
  }
}

RSG_TEST(global_overrun, writes_past_an_allocation) { gives_ones(write_global, true); }
RSG_TEST(shared_overrun, writes_past_shared_memory) { gives_ones(write_shared, true); }
RSG_TEST(misaligned_load, loads_sixteen_bytes_at_eight) { gives_ones(load_four, true); }

}  // namespace
}  // namespace rsg::testing
