#include "cpu/threads.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/os.hpp"

namespace rsg::cpu {
namespace {

// Spins for about the gap between two phases of a step, then sleeps. It yields while it spins, so
// that where cores are scarce the thread that it waits for gets to run.
class Waiter {
 public:
  template <class Ready>
  void wait_until(Ready ready) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::microseconds spin_time{200};
    constexpr int spins_per_yield = 64;
    const auto deadline = Clock::now() + spin_time;
    do {
      for (int spin = 0; spin < spins_per_yield; ++spin) {
        if (ready()) return;
        relax();
      }
      std::this_thread::yield();
    } while (Clock::now() < deadline);
    std::unique_lock lock(mutex_);
    asleep_ = true;
    alarm_.wait(lock, ready);
    asleep_ = false;
  }

  // Call it after making `ready` true.
  void wake() {
    if (!asleep_) return;
    {
      const std::scoped_lock until_it_waits(mutex_);
    }
    alarm_.notify_one();
  }

 private:
  static void relax() {
#ifdef __x86_64__
    _mm_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }

  std::atomic<bool> asleep_ = false;
  std::mutex mutex_;
  std::condition_variable alarm_;
};

}  // namespace

// Each thread starts on its own share of the tasks, where its cache is warm, then takes from the
// others'. A job waits only for workers that have joined it, so one that is asleep or has lost its
// core holds nobody up. Teams are never destroyed, so there is nothing to join at exit.
class Team {  // NOLINT(clang-analyzer-optin.performance.Padding): the door has its own line
 public:
  Team() { members_.push_back(std::make_unique<Member>()); }

  void run(ThreadPool::Job job) {
    job.threads = hire(job.threads);
    job_ = job;
    for (Index thread = 0; thread < job.threads; ++thread) {
      members_[thread]->next.store(job.tasks * thread / job.threads, std::memory_order_relaxed);
    }
    const std::uint64_t ticket = ++jobs_ << ticket_shift | open;
    door_ = ticket;
    for (Index thread = 1; thread < job.threads; ++thread) {
      members_[thread]->ticket = ticket;
      members_[thread]->waiter.wake();
    }
    work(0);
    door_ -= open;
    caller_.wait_until([&] { return (door_ & inside) == 0; });
  }

  Team* next_idle = nullptr;

 private:
  // The door holds the job's number, whether workers may still join, and how many are inside.
  static constexpr std::uint64_t inside = 0xFFFF;
  static constexpr std::uint64_t open = inside + 1;
  static constexpr int ticket_shift = 17;

  struct Member {
    alignas(cache_line) std::atomic<Index> next = 0;  // the next task of its share
    alignas(cache_line) std::atomic<std::uint64_t> ticket = 0;
    Waiter waiter;
  };

  // Returns how many threads there are to use: fewer, if the system will start no more.
  Index hire(Index threads) {
    try {
      members_.reserve(threads);
      while (std::ssize(members_) < threads) {
        auto member = std::make_unique<Member>();
        os::start_thread(
            [this, self = member.get(), at = std::ssize(members_)] { serve(self, at); });
        members_.push_back(std::move(member));
      }
    } catch (const std::exception&) {
      return std::ssize(members_);
    }
    return threads;
  }

  [[noreturn]] void serve(Member* self, Index thread) {
    const FloatMode mode;
    for (std::uint64_t ticket = 0;;) {
      self->waiter.wait_until([&] { return self->ticket != ticket; });
      ticket = self->ticket;
      if (!enter(ticket)) continue;
      work(thread);
      if ((--door_ & (open | inside)) == 0) caller_.wake();
    }
  }

  bool enter(std::uint64_t ticket) {
    for (std::uint64_t door = door_; (door & ~inside) == ticket;) {
      if (door_.compare_exchange_weak(door, door + 1)) return true;
    }
    return false;
  }

  void work(Index thread) {
    const ThreadPool::Job job = job_;
    for (Index turn = 0; turn < job.threads; ++turn) {
      const Index owner = (thread + turn) % job.threads;
      const Index end = job.tasks * (owner + 1) / job.threads;
      std::atomic<Index>& next = members_[owner]->next;
      for (Index task = next++; task < end; task = next++) job.call(job.work, task, thread);
    }
  }

  std::vector<std::unique_ptr<Member>> members_;
  ThreadPool::Job job_{};
  std::uint64_t jobs_ = 0;
  alignas(cache_line) std::atomic<std::uint64_t> door_ = 0;
  Waiter caller_;
};

namespace {

// The teams that no call is using. A forked child has none of their threads, and forgets them.
Team* idle_teams = nullptr;

void forget_idle() { idle_teams = nullptr; }

Team* borrow_team() {
  {
    const os::ProcessLock lock(forget_idle);
    if (idle_teams != nullptr) return std::exchange(idle_teams, idle_teams->next_idle);
  }
  return new Team;
}

}  // namespace

void ThreadPool::share(const Job& job) {
  if (team_ == nullptr) team_ = borrow_team();
  team_->run(job);
}

ThreadPool::~ThreadPool() {
  if (team_ == nullptr) return;
  const os::ProcessLock lock(forget_idle);
  team_->next_idle = idle_teams;
  idle_teams = team_;
}

}  // namespace rsg::cpu
