// Working without the global interpreter lock.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "train/backend.hpp"

namespace rsg::python {

// pybind11's own guard takes the lock back in a destructor. While the interpreter exits, CPython
// ends a thread that asks for the lock by unwinding its stack, and unwinding through a destructor
// aborts the process. Here such a thread sleeps until the process ends instead.
class Unlocked {
 public:
  // Calls `work(*this)` without the lock, and holds it again afterwards, whatever happens.
  template <class Work>
  void run(const Work& work) {
    std::exception_ptr failure;
    release();
    try {
      work(*this);
    } catch (...) {
      failure = std::current_exception();
    }
    if (state_ != nullptr) acquire();
    if (failure) std::rethrow_exception(failure);
  }

  // From inside `run`: handles signals, then calls `function` unless it is null. Either may throw.
  void call(const pybind11::handle& function) {
    acquire();
    if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
    if (function) {
      PyObject* result = nullptr;
      sleep_if_ended([&] { result = PyObject_CallNoArgs(function.ptr()); });
      if (result == nullptr) throw pybind11::error_already_set();
      Py_DECREF(result);
    }
    release();
  }

 private:
  // The C API throws nothing else.
  template <class Call>
  static void sleep_if_ended(const Call& call) {
    try {
      call();
    } catch (...) {
      for (;;) pause();
    }
  }

  void release() { state_ = PyEval_SaveThread(); }

  void acquire() {
    sleep_if_ended([&] { PyEval_RestoreThread(state_); });
    state_ = nullptr;
  }

  PyThreadState* state_ = nullptr;
};

template <class Work>
auto with_python_unlocked(const Work& work) {
  using Result = std::invoke_result_t<Work, Unlocked&>;
  if constexpr (std::is_void_v<Result>) {
    Unlocked().run(work);
  } else {
    std::optional<Result> result;
    Unlocked().run([&](Unlocked& python) { result.emplace(work(python)); });
    return *std::move(result);  // NOLINT(bugprone-unchecked-optional-access): or `run` threw
  }
}

// Returns `work()`, which must not touch Python.
template <class Work>
auto unlocked(const Work& work) {
  return with_python_unlocked([&](Unlocked&) { return work(); });
}

// Returns `work(pacer)`, called without the lock. Unless `poll` is None, the pacer handles signals
// and calls it.
template <class Work>
auto paced(const pybind11::object& poll, const Work& work) {
  const bool polled = !poll.is_none();
  return with_python_unlocked([&](Unlocked& python) {
    Pacer pacer(polled ? Pacer::Poll([&] { python.call(poll); }) : nullptr);
    return work(pacer);
  });
}

// The same, with a pacer that only handles signals.
template <class Work>
auto interruptible(const Work& work) {
  return with_python_unlocked([&](Unlocked& python) {
    Pacer pacer([&] { python.call({}); });
    return work(pacer);
  });
}

// Returns `work()`, during which the evaluator handles signals between its chunks of rows.
template <class Work>
auto interruptible(Evaluator& evaluator, const Work& work) {
  return interruptible([&](Pacer& pacer) {
    const Evaluator::Paced paced(evaluator, pacer);
    return work();
  });
}

}  // namespace rsg::python
