#include "streams.hpp"

#include <algorithm>

namespace emulator {

cudaStream_t Streams::create(int device, bool blocking) {
  auto* const handle = reinterpret_cast<cudaStream_t>(++last_handle_);
  created_.emplace(handle, Stream{device, blocking});
  return handle;
}

void Streams::destroy(cudaStream_t handle) {
  require(created_.contains(handle), cudaErrorInvalidResourceHandle, "no such stream");
  finish(created_.at(handle));
  created_.erase(handle);
}

Stream& Streams::find(cudaStream_t handle, int device) {
  if (handle == nullptr || handle == cudaStreamLegacy) return default_stream(device);
  if (handle == cudaStreamPerThread) return default_stream(device, std::this_thread::get_id());
  require(created_.contains(handle), cudaErrorInvalidResourceHandle, "no such stream");
  return created_.at(handle);
}

void Streams::enqueue(Stream& stream, std::function<void()> work) {
  queue_.push_back({&stream, std::move(work)});
}

void Streams::synchronize(Stream& stream) {
  finish(stream);
  const Failure fault = std::exchange(stream.fault, {});
  require(fault.code == cudaSuccess, fault.code, fault.why);
}

void Streams::finish_all() {
  finish_if([](const Stream&) { return true; });
}

Stream& Streams::default_stream(int device, std::thread::id owner) {
  return defaults_.try_emplace({device, owner}, Stream{device, true}).first->second;
}

void Streams::finish(const Stream& stream) {
  const Stream* const legacy = &default_stream(stream.device);
  const auto on_legacy = [&](const Work& work) { return work.stream == legacy; };
  const bool with_legacy =
      &stream == legacy ||
      (stream.blocking && std::any_of(queue_.begin(), queue_.end(), on_legacy));
  finish_if([&](const Stream& other) {
    return &other == &stream || (with_legacy && other.blocking && other.device == stream.device);
  });
}

void Streams::finish_if(const std::function<bool(const Stream&)>& chosen) {
  for (auto next = queue_.begin(); next != queue_.end();) {
    if (!chosen(*next->stream)) {
      ++next;
      continue;
    }
    const Work work = std::move(*next);
    next = queue_.erase(next);
    try {
      if (work.stream->fault.code == cudaSuccess) work.run();
    } catch (const Failure& fault) {
      work.stream->fault = fault;
    }
  }
}

}  // namespace emulator
