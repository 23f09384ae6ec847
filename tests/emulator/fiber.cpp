#include "fiber.hpp"

#include <sys/mman.h>

#include <new>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define RSG_ADDRESS_SANITIZER
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(RSG_ADDRESS_SANITIZER)
#include <sanitizer/asan_interface.h>
#else
namespace {
void ignore(const auto&... /*arguments*/) {}
}  // namespace
#define __sanitizer_start_switch_fiber ignore
#define __sanitizer_finish_switch_fiber ignore
#define __asan_unpoison_memory_region ignore
#endif

#ifndef RSG_EMULATOR_UCONTEXT
// Pushes the registers that a callee must keep, changes stack, and pops the other fiber's.
// swapcontext would add a system call for the signal mask, at every thread of every barrier.
extern "C" void switch_stack(void** save, void* load) asm("emulator_switch_stack");

#ifdef __APPLE__
#define BEGIN ".text\n.private_extern emulator_switch_stack\n"
#define END ""
#else
#define BEGIN ".pushsection .text\n.hidden emulator_switch_stack\n"
#define END ".popsection\n"
#endif
#define FUNCTION(code) \
  asm(BEGIN ".globl emulator_switch_stack\n.p2align 4\nemulator_switch_stack:" code END)

#ifdef __x86_64__
// Six registers, the address to resume at, and a null return address that ends backtraces.
constexpr int frame_words = 8;
constexpr int resume_word = 6;
FUNCTION(R"(
  .irp saved, rbp, rbx, r12, r13, r14, r15
  pushq %\saved
  .endr
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  .irp saved, r15, r14, r13, r12, rbx, rbp
  popq %\saved
  .endr
  ret
)");
#else
// A new fiber resumes through x17 with a null x30, which ends backtraces.
constexpr int frame_words = 22;
constexpr int resume_word = 20;
FUNCTION(R"(
  sub sp, sp, #176
  stp x19, x20, [sp]
  stp x21, x22, [sp, #16]
  stp x23, x24, [sp, #32]
  stp x25, x26, [sp, #48]
  stp x27, x28, [sp, #64]
  stp x29, x30, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  str x30, [sp, #160]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp x19, x20, [sp]
  ldp x21, x22, [sp, #16]
  ldp x23, x24, [sp, #32]
  ldp x25, x26, [sp, #48]
  ldp x27, x28, [sp, #64]
  ldp x29, x30, [sp, #80]
  ldp d8, d9, [sp, #96]
  ldp d10, d11, [sp, #112]
  ldp d12, d13, [sp, #128]
  ldp d14, d15, [sp, #144]
  ldr x17, [sp, #160]
  add sp, sp, #176
  ret x17
)");
#endif
#endif

namespace emulator {
namespace {

constexpr std::size_t guard_bytes = std::size_t{64} << 10;   // whole pages, of any size
constexpr std::size_t stack_bytes = std::size_t{256} << 10;  // room for a sanitizer's report

Fiber* leaving = nullptr;
Fiber* entering = nullptr;

}  // namespace

Fiber::Fiber(void (*body)()) : body_(body), size_(stack_bytes) {
  void* const mapping = mmap(nullptr, guard_bytes + stack_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mprotect(mapping, guard_bytes, PROT_NONE);
  mapping_ = static_cast<char*>(mapping);
  char* const bottom = mapping_ + guard_bytes;
  bottom_ = bottom;

  // Stacks that all began at the same offset in a page would fight over a few cache sets.
  static std::size_t made = 0;
  const std::size_t used = stack_bytes - (made++ * 7 % 256 * 64);
#ifdef RSG_EMULATOR_UCONTEXT
  getcontext(&context_);
  context_.uc_stack.ss_sp = bottom;
  context_.uc_stack.ss_size = used;
  makecontext(&context_, start, 0);
#else
  void** const frame = reinterpret_cast<void**>(bottom + used) - frame_words;
  frame[resume_word] = reinterpret_cast<void*>(start);
  context_ = static_cast<void*>(frame);
#endif
}

Fiber::~Fiber() {
  if (mapping_ == nullptr) return;
  __asan_unpoison_memory_region(bottom_, size_);  // its frames never returned
  munmap(mapping_, guard_bytes + stack_bytes);
}

void Fiber::switch_to(Fiber& next) {
  leaving = this;
  entering = &next;
  __sanitizer_start_switch_fiber(&fake_stack_, next.bottom_, next.size_);
#ifdef RSG_EMULATOR_UCONTEXT
  swapcontext(&context_, &next.context_);
#else
  switch_stack(&context_, next.context_);
#endif
  arrive();
}

void Fiber::start() {
  entering->arrive();
  entering->body_();
}

// This is also how the bounds of a host thread's stack become known, for the way back.
void Fiber::arrive() {
  __sanitizer_finish_switch_fiber(fake_stack_, &leaving->bottom_, &leaving->size_);
}

}  // namespace emulator
