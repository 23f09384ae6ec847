#include "cpu/simd/generic.hpp"
#include "cpu/simd/table.hpp"
#include "testing.hpp"

namespace rsg::testing {
namespace {

struct Local;

struct Wide : cpu::Generic<Local, 64, 32, 3> {
  template <class Raw>
  [[gnu::noinline]] static Raw fma(Raw a, Raw b, Raw c) {
    for (unsigned lane = 0; lane < sizeof a / sizeof a[0]; ++lane) {
      c[lane] = std::fma(a[lane], b[lane], c[lane]);
    }
    return c;
  }
};

}  // namespace

constinit const cpu::InstructionSet wide_set = cpu::make_instruction_set<Wide>("wide");

float wide_exp(float x) { return exp(cpu::Vector<Wide, float>(x)).raw[0]; }
double wide_exp(double x) { return exp(cpu::Vector<Wide, double>(x)).raw[0]; }

}  // namespace rsg::testing
