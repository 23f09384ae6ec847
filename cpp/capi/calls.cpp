#include "capi/calls.hpp"

#include <array>
#include <cerrno>
#include <cstdio>

#include "io/disk.hpp"
#include "train/whole_run.hpp"

namespace rsg::capi {
namespace {

using Text = std::array<char, 1024>;
thread_local Text last_error{};
thread_local Text last_fortran_error{};

void note(Text& place, const char* message) {
  static_cast<void>(std::snprintf(place.data(), place.size(), "%s", message));
}

rsg_status noted(rsg_status status, const char* message) {
  note(last_error, message);
  note(last_fortran_error, message);
  return status;
}

rsg_status noted(const BadArgument& error) try {
  note(last_error, error.what());
  note(last_fortran_error, error.message().written(Notation::fortran).c_str());
  return RSG_BAD_ARGUMENT;
} catch (const std::bad_alloc&) {
  return noted(RSG_OUT_OF_MEMORY, "out of memory");
}

}  // namespace

rsg_status failure() noexcept {
  try {
    throw;
  } catch (const BadFile& error) {
    return noted(RSG_BAD_FILE, error.what());
  } catch (const BadArgument& error) {
    return noted(error);
  } catch (const std::invalid_argument& error) {
    return noted(RSG_BAD_ARGUMENT, error.what());
  } catch (const io::FileError& error) {
    noted(RSG_IO_ERROR, error.what());
    errno = error.code().value();
    return RSG_IO_ERROR;
  } catch (const OutOfMemory& error) {
    return noted(RSG_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return noted(RSG_OUT_OF_MEMORY, "out of memory");
  } catch (const Divergence& error) {
    return noted(RSG_DIVERGED, error.what());
  } catch (const DeviceError& error) {
    return noted(RSG_DEVICE_ERROR, error.what());
  } catch (const Busy& error) {
    return noted(RSG_BUSY, error.what());
  } catch (const Cancelled& error) {
    return noted(RSG_CANCELLED, error.what());
  } catch (const std::exception& error) {
    return noted(RSG_INTERNAL_ERROR, error.what());
  }
}

Pacer pacer_for(const rsg_cancel* cancel) {
  if (cancel == nullptr) return {};
  return Pacer(
      [cancel] {
        if (cancel->set) throw Cancelled();
      },
      Pacer::Start::at_once);
}

}  // namespace rsg::capi

using namespace rsg::capi;

const char* rsg_last_error() { return last_error.data(); }

const char* rsg_last_fortran_error() { return last_fortran_error.data(); }

rsg_status rsg_refuse(const char* message) {
  return guarded([&] { rsg::refuse(&given("message", message)); });
}

const char* rsg_version() { return RSG_VERSION; }

rsg_status rsg_cancel_create(rsg_cancel** cancel) {
  return making(cancel, [] { return std::make_unique<rsg_cancel>(); });
}

void rsg_cancel_set(rsg_cancel* cancel, int32_t value) {
  if (cancel != nullptr) cancel->set = value != 0;
}

void rsg_cancel_free(rsg_cancel* cancel) { delete cancel; }
