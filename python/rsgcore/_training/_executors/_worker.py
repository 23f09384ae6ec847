"""A worker's side: it holds a call's rows from its first job until the call is over."""

import contextlib
import dataclasses
import os
import pickle
import threading
import time
import uuid
from collections.abc import Iterator
from typing import Any

from ... import _core
from ..._models._dataset import Dataset, unpack
from ..._support import _workers
from .._contest import Contest
from .._holding import teams
from . import _messages
from ._messages import Order, Reply

# Rows that no job has used for this long are dropped: the caller may be dead, or out of reach.
_IDLE_SECONDS = 30.0
_RUNTIME = uuid.uuid4().hex  # with the process's number, since a fork inherits it


class _Stopped(BaseException):
    pass


class _Stay:
    """One call's time on this worker, whose threads share it."""

    def __init__(self, order: Order) -> None:
        self._board = order.board
        self._loading = threading.Lock()
        self._datasets: list[Dataset] | None = None
        self.contests: dict[int, Contest[Any]] = {}
        self.users = 0
        self.last_used = time.monotonic()
        self.closed = False

    def datasets(self, order: Order) -> list[Dataset] | None:
        with self._loading:
            if self._datasets is None and (data := order.data or self._board.fetch()):
                self._datasets = unpack(data)
                threading.Thread(
                    target=self._attend, args=[order.data is None], name="rsgcore", daemon=True
                ).start()
            return self._datasets

    @property
    def empty(self) -> bool:
        return self._datasets is None

    def _attend(self, reaches_board: bool) -> None:
        while True:
            time.sleep(self._board.seconds_between_visits)
            if reaches_board:
                self._visit()
            with _lock:
                idle = not self.users and time.monotonic() - self.last_used > _IDLE_SECONDS
                if self.closed or idle:
                    del _stays[self._board.name]
                    return

    def _visit(self) -> None:
        tallies = {place: contest.tally() for place, contest in self.contests.copy().items()}
        with contextlib.suppress(Exception):  # a lost connection is no reason to stop training
            self.closed = not self._board.visit(tallies)

    def poll(self) -> None:
        if self.closed:
            raise _Stopped


_lock = threading.Lock()
_stays: dict[str, _Stay] = {}


def _start_afresh() -> None:
    """A forked child has none of the threads that would drop its parent's rows."""
    global _lock
    _lock = threading.Lock()
    _stays.clear()


os.register_at_fork(after_in_child=_start_afresh)


@contextlib.contextmanager
def _staying(order: Order) -> Iterator[_Stay]:
    with _lock:
        stay = _stays.setdefault(order.board.name, _Stay(order))
        stay.users += 1
    try:
        yield stay
    finally:
        with _lock:
            stay.contests.pop(order.place, None)
            stay.users -= 1
            stay.last_used = time.monotonic()
            if stay.empty and not stay.users:
                del _stays[order.board.name]


def train_job(order: Order) -> Reply:
    worker = f"{_RUNTIME}-{os.getpid()}"
    try:
        with _staying(order) as stay:
            if order.version != _core.version:
                raise RuntimeError(
                    f"a worker has rsgcore {_core.version}, and the caller has {order.version}: "
                    "install the same release on both"
                )
            if (datasets := stay.datasets(order)) is None:
                return Reply(worker)
            contest = stay.contests[order.place] = _contest(order, datasets)
            return _held(worker, contest, order.threads, stay)
    except Exception as error:
        return Reply(worker, _messages.dumps_error(error), over=True)


def _contest(order: Order, datasets: list[Dataset]) -> Contest[Any]:
    try:
        plan, rows, validation = pickle.loads(order.job)
    except Exception as error:
        raise TypeError(
            f"jobs[{order.place}] cannot be read on the worker: {error}. {_messages.ADVICE}"
        ) from None
    if validation is not None:
        plan = dataclasses.replace(plan, validation=datasets[validation])
    return Contest(plan, datasets[0] if rows is None else datasets[0].subset(rows))


def _held(worker: str, contest: Contest[Any], threads: int, stay: _Stay) -> Reply:
    escaped = None
    try:
        _workers.run_all(teams([contest], threads), stay.poll)
    except _Stopped:
        pass
    except BaseException as error:  # a terminal's Ctrl-C reaches the workers too
        escaped = _messages.dumps_error(error)
    result = contest.result()
    pickled = (
        _messages.dumps_error(result) if isinstance(result, Exception) else _messages.dumps(result)
    )
    return Reply(worker, pickled, contest.over, contest.tally(), escaped)
