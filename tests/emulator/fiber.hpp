// Stacks that take turns on one host thread.
#pragma once

#include <cstddef>

#if !defined(__x86_64__) && !defined(__aarch64__) && !defined(RSG_EMULATOR_UCONTEXT)
#define RSG_EMULATOR_UCONTEXT
#endif
#ifdef RSG_EMULATOR_UCONTEXT
#include <ucontext.h>
#endif

namespace emulator {

class Fiber {
 public:
  // Stands for the stack of whichever host thread switches away from it.
  Fiber() = default;
  // Calls `body`, which never returns, when first switched to.
  explicit Fiber(void (*body)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // Called on this fiber. Returns when another switches back.
  void switch_to(Fiber& next);

 private:
  static void start();
  void arrive();

#ifdef RSG_EMULATOR_UCONTEXT
  ucontext_t context_{};
#else
  void* context_ = nullptr;  // the stack pointer, with the saved registers above it
#endif
  void (*body_)() = nullptr;
  char* mapping_ = nullptr;
  // The address sanitizer's view of the stack.
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  void* fake_stack_ = nullptr;
};

}  // namespace emulator
