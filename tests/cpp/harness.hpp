// A few lines of test harness, so that the C++ tests need nothing but the compiler.
#pragma once

#include <stdexcept>

#include "base/errors.hpp"

namespace rsg::testing {

// Registers a test, when it is defined at namespace scope.
struct Test {
  Test(const char* in_suite, const char* named, void (*running)()) noexcept
      : suite(in_suite), name(named), body(running) {
    first = this;
  }

  static inline const Test* first = nullptr;
  const char* suite;
  const char* name;
  void (*body)();
  const Test* next = first;
};

#define RSG_TEST(suite, name)                                  \
  void name();                                                 \
  const ::rsg::testing::Test name##_test(#suite, #name, name); \
  void name()

template <class... Parts>
void expect(bool holds, const Parts&... context) {
  if (!holds) throw std::logic_error(text(context...));
}

}  // namespace rsg::testing
