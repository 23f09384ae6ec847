// What lets one header serve every instruction set and device.
#pragma once

#include <cstdint>

// Marks a function that instruction-set files may call. It is always inlined, so the linker never
// sees two copies built with different flags and cannot keep the wrong one.
#ifdef __CUDACC__
#define RSG_INLINE __host__ __device__ __forceinline__
#else
#define RSG_INLINE inline __attribute__((always_inline))
#endif

// The same for a lambda.
#define RSG_LAMBDA __attribute__((always_inline))

namespace rsg {

using Index = std::int64_t;

constexpr Index cache_line = 64;

RSG_INLINE constexpr Index smaller(Index a, Index b) { return a < b ? a : b; }
RSG_INLINE constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
RSG_INLINE constexpr Index round_up(Index a, Index b) { return divide_up(a, b) * b; }

template <class T>
constexpr Index bytes_of = sizeof(T);

template <class... Members>
struct TypeList {
  static constexpr int size = sizeof...(Members);
};

}  // namespace rsg
