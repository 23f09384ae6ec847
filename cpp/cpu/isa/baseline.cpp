// For any processor: 16-byte vectors, with no flags beyond the compiler's defaults.
#include "cpu/simd/generic.hpp"
#include "cpu/simd/table.hpp"

namespace rsg::cpu {
namespace {

struct Local;

// Without a fused multiply-add, each product needs a register of its own.
using Baseline = Generic<Local, 16, 15, 3>;

}  // namespace

constinit const InstructionSet baseline_set = make_instruction_set<Baseline>("baseline");

}  // namespace rsg::cpu
