// The thread pool.
#pragma once

#include "base/portable.hpp"
#include "cpu/float_mode.hpp"

namespace rsg::cpu {

class Team;

// The threads of one call, all in the kernels' floating-point mode. It borrows a team of workers
// when it first needs one, and gives it back at the end. Calls that overlap get a team each.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // Calls `work(task, thread)` for each task below `tasks`, with `thread` below `threads`, and
  // returns when all are done. The caller is thread 0. `work` must not throw.
  template <class Work>
  void for_each(Index tasks, Index threads, const Work& work) {
    if (threads <= 1 || tasks <= 1) {
      for (Index task = 0; task < tasks; ++task) work(task, 0);
      return;
    }
    share({tasks, smaller(threads, tasks), &work, [](const void* erased, Index task, Index thread) {
             (*static_cast<const Work*>(erased))(task, thread);
           }});
  }

  struct Job {
    Index tasks;
    Index threads;
    const void* work;
    void (*call)(const void* work, Index task, Index thread);
  };

 private:
  void share(const Job& job);

  FloatMode mode_;
  Team* team_ = nullptr;
};

}  // namespace rsg::cpu
