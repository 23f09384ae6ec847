// Runs the suite named on the command line, or all of them.
#include <iostream>
#include <string_view>

#include "harness.hpp"

int main(int count, char** arguments) {
  int passed = 0;
  int failed = 0;
  for (const auto* test = rsg::testing::Test::first; test != nullptr; test = test->next) {
    if (count > 1 && std::string_view(arguments[1]) != test->suite) continue;
    try {
      test->body();
      ++passed;
    } catch (const std::exception& failure) {
      std::cout << "FAILED " << test->name << ": " << failure.what() << '\n';
      ++failed;
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return passed > 0 && failed == 0 ? 0 : 1;
}
