// The real AVX-512 source on emulated intrinsics, so that any processor can test it.
#include "../testing.hpp"

#define avx512_set emulated_avx512_set
#include "cpu/isa/avx512.cpp"  // NOLINT(bugprone-suspicious-include)

namespace rsg::testing {

float fused_exp(float x) { return exp(cpu::Vector<cpu::Avx512, float>(x)).raw[0]; }
double fused_exp(double x) { return exp(cpu::Vector<cpu::Avx512, double>(x)).raw[0]; }

}  // namespace rsg::testing
