// What correct programs, and the tests that steer the emulator, rely on.
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <future>

#include "bench.hpp"

namespace rsg::testing {
namespace {

template <class T>
__global__ void use_shuffles(Job job) {
  const auto mine = static_cast<T>(threadIdx.x);
  const unsigned lane = threadIdx.x % 32;
  const unsigned first = threadIdx.x - lane;
  T sum = mine;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  const T below = __shfl_up_sync(~0U, mine, 3);
  __syncwarp();
  const T fifth = __shfl_sync(~0U, mine, 5);
  const T fifth_of_eight = __shfl_sync(~0U, mine, 5, 8);
  job.data()[threadIdx.x] =
      sum == (32 * static_cast<T>(first)) + 496 && below == (lane < 3 ? mine : mine - 3) &&
      fifth == static_cast<T>(first) + 5 && fifth_of_eight == static_cast<T>(threadIdx.x & ~7U) + 5;
}

RSG_TEST(runtime, shuffles_read_the_lanes_they_name) {
  for (const char* order : {"forward", "reverse", "random"}) {
    emulator_set_order(order);
    for (const auto kernel : {use_shuffles<int>, use_shuffles<unsigned>, use_shuffles<long>,
                              use_shuffles<float>, use_shuffles<double>}) {
      expect(gives_ones(kernel, false), "wrong in ", order, " order");
    }
  }
}

RSG_TEST(runtime, every_thread_of_every_block_runs_once) {
  const auto kernel = [](Job job) {
    const unsigned block = (((blockIdx.z * gridDim.y) + blockIdx.y) * gridDim.x) + blockIdx.x;
    const unsigned thread = (((threadIdx.z * blockDim.y) + threadIdx.y) * blockDim.x) + threadIdx.x;
    job.data()[(block * 8) + thread] += 1;
  };
  emulator_count("most_runs");
  expect(gives_ones(kernel, false, {2, 2, 2}, {2, 2, 2}), "cubes");
  expect(gives_ones(kernel, false, {2, 1, 4}, {1, 4, 2}), "slabs");
  expect(emulator_count("most_runs") == 4, "the deepest grid");
  expect(emulator_count("most_runs") == 0, "reading resets it");
}

RSG_TEST(runtime, a_fault_reaches_only_the_host_thread_that_caused_it) {
  const auto attempts = [](bool bug) {
    const auto kernel = [](Job job) {
      if (job.bug && threadIdx.x == 7) return;
      __syncthreads();
      add_one(job);
    };
    check(cudaSetDevice(bug ? 1 : 0));
    int faults = 0;
    for (int i = 0; i < 20; ++i) {
      try {
        expect(gives_ones(kernel, bug), "wrong result");
      } catch (const std::runtime_error&) {
        ++faults;
      }
    }
    return faults;
  };
  auto faulty = std::async(std::launch::async, attempts, true);
  auto sound = std::async(std::launch::async, attempts, false);
  expect(attempts(false) == 0 && sound.get() == 0 && faulty.get() == 20, "faults went astray");
}

RSG_TEST(runtime, an_upload_is_read_at_once_and_lands_when_its_stream_is_awaited) {
  const Bench bench;
  for (auto* const stream : {bench.stream, cudaStreamLegacy, cudaStreamPerThread}) {
    bench.zero();
    check(cudaStreamSynchronize(bench.stream));
    float value = 1;
    expect(emulator_upload(bench.memory, &value, 4, stream) == 0, "upload");
    expect(emulator_download(&value, bench.memory, 4) == 0 && value == 0, "landed early");
    check(cudaStreamSynchronize(stream));
    expect(emulator_download(&value, bench.memory, 4) == 0 && value == 1, "did not land");
  }
}

RSG_TEST(runtime, memory_is_known_counted_and_limited) {
  emulator_limit_memory(100);
  char* const memory = static_cast<char*>(emulator_allocate(1, 60));
  void* more = nullptr;
  const cudaError_t refusal = cudaMalloc(&more, 41);
  emulator_limit_memory(std::int64_t{4} << 30);
  expect(refusal == cudaErrorMemoryAllocation && cudaGetLastError() == refusal, "over the limit");
  expect(cudaGetLastError() == cudaSuccess && emulator_count("bytes_live") == 60, "after it");
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory + 59));
  expect(attributes.type == cudaMemoryTypeDevice && attributes.device == 1, "inside");
  check(cudaPointerGetAttributes(&attributes, memory + 60));
  expect(attributes.type == cudaMemoryTypeUnregistered, "outside");
  expect(emulator_free(memory) == 0 && emulator_count("bytes_live") == 0, "freed");
}

RSG_TEST(runtime, a_faulty_card_gives_wrong_but_finite_values) {
  const Bench bench;
  emulator_corrupt(1);
  const std::vector<float> from_nan = bench.read();
  bench.zero();
  const std::vector<float> from_zero = bench.read();
  emulator_corrupt(0);
  expect(std::isfinite(from_nan.back()) && from_zero.back() != 0 && bench.holds(0), "corruption");
}

RSG_TEST(runtime, a_forked_child_is_refused) {
  check(cudaSetDevice(0));
  const pid_t child = fork();
  if (child == 0) _exit(cudaSetDevice(0));
  int status = 0;
  waitpid(child, &status, 0);
  expect(WEXITSTATUS(status) == cudaErrorInitializationError, "status ", status);
  check(cudaSetDevice(0));
}

}  // namespace
}  // namespace rsg::testing
