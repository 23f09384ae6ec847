// Which copy of a Fortran variable may use the handle that they all hold. See rsg.h.
#include <mutex>
#include <thread>

#include "capi/calls.hpp"

using namespace rsg;
using namespace rsg::capi;

namespace {

// Records are used again but never freed, so that a ticket of any age can be checked. Each has a
// cache line, since threads take their own at every prediction.
struct alignas(64) Record {
  std::mutex mutex;
  std::uint64_t serial = 0;  // of the tickets that are good
  const rsg_ticket* holder = nullptr;
  Record* next_spare = nullptr;
};

std::mutex spares_mutex;
Record* spares = nullptr;

Record* unused_record() {
  const std::scoped_lock lock(spares_mutex);
  return spares != nullptr ? std::exchange(spares, spares->next_spare) : new Record;
}

void retire(Record* record) {
  const std::scoped_lock lock(spares_mutex);
  record->next_spare = std::exchange(spares, record);
}

Record* record_of(const rsg_ticket* ticket, const void* handle) {
  return ticket != nullptr && ticket->handle == handle ? static_cast<Record*>(ticket->record)
                                                       : nullptr;
}

}  // namespace

rsg_status rsg_ticket_issue(rsg_ticket* ticket, const void* handle) {
  return guarded([&] {
    given("ticket", ticket);
    Record* const record = unused_record();
    const std::scoped_lock lock(record->mutex);
    *ticket = {handle, record, record->serial};
  });
}

rsg_status rsg_ticket_take(const rsg_ticket* ticket, const void* handle, const char* exclusive,
                           int32_t* taken) {
  if (taken == nullptr) return guarded([&] { given("taken", taken); });
  Record* const record = record_of(ticket, handle);
  *taken = record == nullptr ? 1 : 0;
  if (record == nullptr) return RSG_OK;
  for (;; std::this_thread::yield()) {
    const std::scoped_lock lock(record->mutex);
    if (record->serial != ticket->serial) return RSG_OK;
    if (record->holder == nullptr) {
      record->holder = ticket;
      *taken = 1;
      return RSG_OK;
    }
    if (exclusive != nullptr)
      return record->holder == ticket ? guarded([&] { throw Busy(exclusive); }) : RSG_OK;
  }
}

void rsg_ticket_return(rsg_ticket* ticket, const void* handle, int32_t outcome) {
  Record* const record = record_of(ticket, handle);
  if (record == nullptr) return;
  {
    const std::scoped_lock lock(record->mutex);
    record->holder = nullptr;
    if (outcome != RSG_HANDLE_UNCHANGED) ++record->serial;
    if (outcome == RSG_HANDLE_CHANGED) ticket->serial = record->serial;
  }
  if (outcome == RSG_HANDLE_FREED) retire(record);
}
