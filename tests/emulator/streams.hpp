// Streams run nothing until someone waits, so that a missing wait always shows.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <thread>
#include <utility>

#include "failure.hpp"

namespace emulator {

struct Stream {
  int device;
  bool blocking;    // takes turns with its device's legacy stream
  Failure fault{};  // until it is reported, the stream's work is dropped
};

class Streams {
 public:
  cudaStream_t create(int device, bool blocking);
  void destroy(cudaStream_t handle);
  // `device` says whose default streams the handles 0, 1 and 2 mean.
  Stream& find(cudaStream_t handle, int device);

  void enqueue(Stream& stream, std::function<void()> work);
  // Throws the stream's fault, once.
  void synchronize(Stream& stream);
  // Faults stay with their streams, so that the thread that caused one is the one to hear of it.
  void finish_all();

 private:
  struct Work {
    Stream* stream;
    std::function<void()> run;
  };

  Stream& default_stream(int device, std::thread::id owner = {});
  void finish(const Stream& stream);
  void finish_if(const std::function<bool(const Stream&)>& chosen);

  std::list<Work> queue_;
  std::map<cudaStream_t, Stream> created_;
  std::map<std::pair<int, std::thread::id>, Stream> defaults_;  // no thread owns a legacy stream
  std::uintptr_t last_handle_ = 0x1000;  // never reused, so that a stale one is caught
};

}  // namespace emulator
