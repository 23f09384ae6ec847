"""Running tasks side by side, and stopping them.

The core works without the interpreter's lock, so threads are enough, and they share the data.
"""

import collections
import contextlib
import threading
from collections.abc import Callable, Sequence

# Long work calls this every few hundredths of a second. It may raise to end the work.
Poll = Callable[[], object] | None

_WATCH_SECONDS = 0.025


class _Cancelled(BaseException):
    pass


def signal_poll() -> Poll:
    """The core handles signals whenever it polls. Only the main thread receives any."""
    return (lambda: None) if threading.current_thread() is threading.main_thread() else None


def run_all(tasks: Sequence[Callable[[Poll], None]], threads: int, watch: Poll) -> None:
    """Start the tasks in order, on this many threads, while this one calls `watch`.

    Tasks keep their own results and errors. If this thread is interrupted, they stop at their next
    poll, and are over by the time the interruption is raised again.
    """
    if threads <= 1:
        for task in tasks:
            task(watch or signal_poll())
            if watch:
                watch()
        return
    waiting = collections.deque(tasks)
    cancelled = threading.Event()

    def poll() -> None:
        if cancelled.is_set():
            raise _Cancelled

    def work(finished: threading.Event) -> None:
        try:
            while not cancelled.is_set() and (task := _take(waiting)):
                with contextlib.suppress(_Cancelled):
                    task(poll)
        finally:
            finished.set()

    started: list[threading.Event] = []
    try:
        for _ in range(threads):
            finished = threading.Event()
            threading.Thread(target=work, args=(finished,), name="rsgcore").start()
            started.append(finished)
        for finished in started:
            while not finished.wait(_WATCH_SECONDS):
                if watch:
                    watch()
    finally:
        cancelled.set()
        for finished in started:
            finished.wait()


def _take(waiting: collections.deque[Callable[[Poll], None]]) -> Callable[[Poll], None] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
