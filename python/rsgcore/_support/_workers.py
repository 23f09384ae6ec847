"""Running tasks side by side, and stopping them.

The core works without the interpreter's lock, so threads are enough, and they share the data.
"""

import collections
import contextlib
import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol

# Long work calls this every few hundredths of a second. It may raise to end the work.
Poll = Callable[[], object] | None
Task = Callable[[Poll], None]
Team = tuple[Sequence[Task], int]  # and its count of threads

_WATCH_SECONDS = 0.025


class Executor(Protocol):
    """All that is assumed of a `concurrent.futures` executor or a Dask client."""

    def submit(self, function: Any, /, *args: Any) -> Any: ...


class _Cancelled(BaseException):
    pass


def signal_poll() -> Poll:
    """The core handles signals whenever it polls. Only the main thread receives any."""
    return (lambda: None) if threading.current_thread() is threading.main_thread() else None


def run_all(teams: Sequence[Team], watch: Poll, pool: Executor | None = None) -> None:
    """Start each team's tasks in order, on its count of threads, while this one calls `watch`.

    Tasks keep their own results and errors. If this thread is interrupted, they stop at their next
    poll, and are over by the time the interruption is raised again.
    The threads are new ones, or else those of `pool`.
    """
    # Several tasks never run here, where they would take a signal handler's error for their own.
    if len(tasks := [task for own, _ in teams for task in own]) == 1 and pool is None:
        tasks[0](watch or signal_poll())
        return
    queues = [collections.deque(own) for own, _ in teams]
    changed = threading.Condition()
    at_work = 0
    cancelled = False

    def poll() -> None:
        if cancelled:
            raise _Cancelled

    def work(waiting: collections.deque[Task]) -> None:
        nonlocal at_work
        while True:
            with changed:
                if cancelled or not waiting:
                    changed.notify()
                    return
                task = waiting.popleft()
                at_work += 1
            try:
                task(poll)
            except _Cancelled:
                pass
            except BaseException as error:  # such as a callback's SystemExit
                escaped.append(error)
            with changed:
                at_work -= 1

    def wait(until: Callable[[], object]) -> object:
        with changed:
            return changed.wait_for(until, _WATCH_SECONDS)

    escaped: list[BaseException] = []
    borrowed = []
    try:
        for queue, (_, threads) in zip(queues, teams, strict=True):
            for _ in range(threads):
                if pool is None:
                    threading.Thread(target=work, args=[queue], name="rsgcore").start()
                else:
                    borrowed.append(pool.submit(work, queue))
        while not wait(lambda: escaped or not (any(queues) or at_work)):
            for future in borrowed:
                if future.done():
                    future.result()  # raises if the pool has dropped it
            if watch:
                watch()
    finally:
        cancelled = True
        while True:
            with contextlib.suppress(KeyboardInterrupt):  # a second one must not lose the work
                if wait(lambda: not at_work):
                    break
    if escaped:
        raise escaped[0]
