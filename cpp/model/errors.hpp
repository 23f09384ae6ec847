// The errors that the core throws. Each language binding maps them to its own.
#pragma once

#include <locale>
#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

#include "model/portable.hpp"

namespace rsg {

// Joins text and numbers, whatever the host's locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(9);
  (out << ... << parts);
  return out.str();
}

// Bad input. The refused call has changed nothing.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw std::invalid_argument(text(parts...));
}

// A second caller tried to use a trainer that is at work.
struct Busy : std::runtime_error {
  explicit Busy(const char* what = "trainer")
      : std::runtime_error(text("this ", what, " is in use by another call: a ", what,
                                " serves one thread at a time")) {}
};

// Bytes that are not a whole file of ours.
struct BadFile : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// A GPU is missing, cannot be used, or has failed.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(Index bytes)
      : message_(
            text("could not allocate ", bytes, " bytes: use smaller widths or a smaller batch")) {}
  OutOfMemory(Index bytes, const std::string& device)
      : message_(text("could not allocate ", bytes, " bytes on ", device,
                      ": use fewer rows, smaller widths or a smaller batch")) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // a string whose copy cannot throw
};

struct Divergence : std::runtime_error {
  Divergence(Index at, const char* what_broke)
      : std::runtime_error(text("training diverged at iteration ", at, ": ", what_broke,
                                " overflowed. Lower learning_rate, or standardize the network, "
                                "which scales x and y to unit size")),
        iteration(at) {}
  Index iteration;
};

}  // namespace rsg
