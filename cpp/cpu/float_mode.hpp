#pragma once

#include <cfenv>
#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace rsg::cpu {

enum class Subnormals : std::uint8_t { flush, keep };

// While it lives, this thread rounds to nearest, traps nothing, and flushes subnormals, which
// saturated units produce and which can cost a hundred cycles each. Then the host's mode and flags
// come back. With `Subnormals::keep`, the mode is the one that a process starts in.
class FloatMode {
 public:
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

#ifdef __x86_64__
  explicit FloatMode(Subnormals subnormals = Subnormals::flush) : saved_(_mm_getcsr()) {
    constexpr unsigned mask_traps = 0x1F80;
    constexpr unsigned flush_inputs_and_results = 0x8040;
    _mm_setcsr(mask_traps | (subnormals == Subnormals::flush ? flush_inputs_and_results : 0));
  }
  ~FloatMode() { _mm_setcsr(saved_); }

 private:
  unsigned saved_;
#ifdef _WIN32
  // MinGW's exp, log and pow run on the x87 unit, which has a mode and flags of its own.
  struct X87 {
    X87() { asm volatile("fnstenv %0\n\tfninit" : "=m"(saved) : : "memory"); }
    ~X87() { asm volatile("fldenv %0" : : "m"(saved) : "memory"); }
    std::uint32_t saved[7];
  } x87_;
#endif
#elif defined(__aarch64__)
  explicit FloatMode(Subnormals subnormals = Subnormals::flush) {
    const std::uint64_t flush = subnormals == Subnormals::flush ? std::uint64_t{1} << 24 : 0;
    asm volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control_), "=r"(status_));
    asm volatile("msr fpcr, %0" : : "r"(flush) : "memory");
  }
  ~FloatMode() {
    asm volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(control_), "r"(status_) : "memory");
  }

 private:
  std::uint64_t control_ = 0;
  std::uint64_t status_ = 0;
#else  // standard C++ cannot flush subnormals
  explicit FloatMode(Subnormals /*subnormals*/ = Subnormals::flush) {
    std::feholdexcept(&saved_);
    std::fesetround(FE_TONEAREST);
  }
  ~FloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

}  // namespace rsg::cpu
