// What every function of the C API does at its boundary.
#pragma once

#include <atomic>
#include <memory>

#include "cpu/backend.hpp"
#include "cpu/float_mode.hpp"
#include "devices/devices.hpp"
#include "model/ensemble.hpp"
#include "rsg/rsg.h"

// NOLINTBEGIN(readability-identifier-naming): the names are C's
struct rsg_network {
  std::shared_ptr<const rsg::Network> network;  // of an ensemble, its first member
  std::shared_ptr<const rsg::Ensemble> ensemble = nullptr;
};

struct rsg_cancel {
  std::atomic<bool> set = false;
};
// NOLINTEND(readability-identifier-naming)

namespace rsg::capi {

// Records the message of the exception that is being handled.
rsg_status failure() noexcept;

// Checks as well as kernels run in a floating-point mode of our own.
template <class Work>
rsg_status guarded(const Work& work) noexcept {
  const cpu::FloatMode mode(cpu::Subnormals::keep);
  try {
    // Not inlined, so that the compiler moves no arithmetic across the change of mode.
    [&]() __attribute__((noinline)) { work(); }();
    return RSG_OK;
  } catch (...) {
    return failure();
  }
}

template <class T>
T& given(const char* name, T* pointer) {
  if (pointer == nullptr) refuse(name, " is NULL");
  return *pointer;
}

// For a call that makes a handle from what `make` returns.
template <class Handle, class Make>
rsg_status making(Handle** result, const Make& make) noexcept {
  if (result != nullptr) *result = nullptr;
  return guarded([&] {
    Handle*& place = given("the place for the new handle", result);
    place = make().release();
  });
}

// For a call that returns its answer.
template <class Result, class Ask>
Result asking(Result otherwise, const Ask& ask) noexcept {
  guarded([&] { otherwise = ask(); });
  return otherwise;
}

inline const Network& network_of(const rsg_network* handle) {
  if (given("network", handle).ensemble)
    refuse("this call takes one network, not an ensemble: get one with rsg_network_member");
  return *handle->network;
}

inline bool is_ensemble(const rsg_network* handle) {
  return handle != nullptr && handle->ensemble != nullptr;
}

inline std::unique_ptr<rsg_network> handle_for(Network network) {
  return std::make_unique<rsg_network>(rsg_network{std::make_shared<Network>(std::move(network))});
}

inline std::unique_ptr<rsg_network> handle_for(Ensemble ensemble) {
  const auto shared = std::make_shared<Ensemble>(std::move(ensemble));
  return std::make_unique<rsg_network>(rsg_network{shared->members.front(), shared});
}

inline cpu::Machine machine_with(Index threads) {
  check_range("threads", threads, 1, most_threads);
  return cpu::Machine::from_environment().limited_to(threads);
}

// Bad options are refused first, whether or not the device is there.
inline Device device_for(const Architecture& architecture, const TrainerOptions& options) {
  const cpu::Machine machine = machine_with(options.threads.value_or(1));
  check_options(architecture, options);
  return open_device(options.device, machine);
}

// Holds a handle for the length of one call.
class ExclusiveUse {
 public:
  ExclusiveUse(std::atomic<bool>& in_use, const char* what) : in_use_(in_use) {
    if (in_use.exchange(true, std::memory_order_acquire)) throw Busy(what);
  }
  ExclusiveUse(const ExclusiveUse&) = delete;
  ExclusiveUse& operator=(const ExclusiveUse&) = delete;
  ~ExclusiveUse() { in_use_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& in_use_;
};

// Polls the flag, unless it is null. Its first pause polls too.
Pacer pacer_for(const rsg_cancel* cancel);

// The size that a struct had in the first release. A field beyond a caller's size takes its
// default.
template <class Struct>
constexpr std::size_t first_size = sizeof(Struct);
template <>
inline constexpr std::size_t first_size<rsg_trainer_options> =
    offsetof(rsg_trainer_options, device);
template <>
inline constexpr std::size_t first_size<rsg_run_options> = offsetof(rsg_run_options, validation_x);
template <>
inline constexpr std::size_t first_size<rsg_run_report> = offsetof(rsg_run_report, validation_loss);
template <>
inline constexpr std::size_t first_size<rsg_network_options> =
    offsetof(rsg_network_options, loss_parameter);

template <class Struct>
void check_size(const char* name, std::size_t size) {
  if (size < first_size<Struct> || size > sizeof(Struct) || size % alignof(Struct) != 0) {
    refuse(name, " has a size of ", size, ", but this library needs ", sizeof(Struct),
           ": the struct was not initialised, or the header is newer than the library");
  }
}

}  // namespace rsg::capi
