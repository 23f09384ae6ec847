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
from .._best_of import BestOf
from .._scheduling import teams
from . import _messages
from ._messages import Order, Reply

# Rows that no job has used for this long are dropped: the caller may be dead, or out of reach.
_IDLE_SECONDS = 30.0
_RUNTIME = uuid.uuid4().hex  # with the process's number, since a fork inherits it


class _Stopped(BaseException):
    pass


class _Call:
    """One call of `train_many` on this worker, whose threads share it."""

    def __init__(self, order: Order) -> None:
        self._board = order.board
        self._loading = threading.Lock()
        self._datasets: list[Dataset] | None = None
        self.trainings: dict[int, BestOf[Any]] = {}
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
                    del _calls[self._board.name]
                    return

    def _visit(self) -> None:
        tallies = {place: training.tally() for place, training in self.trainings.copy().items()}
        with contextlib.suppress(Exception):  # a lost connection is no reason to stop training
            self.closed = not self._board.visit(tallies)

    def poll(self) -> None:
        if self.closed:
            raise _Stopped


_lock = threading.Lock()
_calls: dict[str, _Call] = {}


def _start_afresh() -> None:
    """A forked child has none of the threads that would drop its parent's rows."""
    global _lock
    _lock = threading.Lock()
    _calls.clear()


os.register_at_fork(after_in_child=_start_afresh)


@contextlib.contextmanager
def _serving(order: Order) -> Iterator[_Call]:
    with _lock:
        call = _calls.setdefault(order.board.name, _Call(order))
        call.users += 1
    try:
        yield call
    finally:
        with _lock:
            call.trainings.pop(order.place, None)
            call.users -= 1
            call.last_used = time.monotonic()
            if call.empty and not call.users:
                del _calls[order.board.name]


def train_job(order: Order) -> Reply:
    worker = f"{_RUNTIME}-{os.getpid()}"
    try:
        with _serving(order) as call:
            if order.version != _core.version:
                raise RuntimeError(
                    f"a worker has rsgcore {_core.version}, and the caller has {order.version}: "
                    "install the same release on both"
                )
            if (datasets := call.datasets(order)) is None:
                return Reply(worker)
            training = call.trainings[order.place] = _training_on(order, datasets)
            return _reply_to(worker, training, order.threads, call)
    except Exception as error:
        return Reply(worker, _messages.dumps_error(error), over=True)


def _training_on(order: Order, datasets: list[Dataset]) -> BestOf[Any]:
    try:
        plan, rows, validation = pickle.loads(order.job)
    except Exception as error:
        raise TypeError(
            f"jobs[{order.place}] cannot be read on the worker: {error}. {_messages.ADVICE}"
        ) from None
    if validation is not None:
        plan = dataclasses.replace(plan, validation=datasets[validation])
    return BestOf(plan, datasets[0] if rows is None else datasets[0].subset(rows))


def _reply_to(worker: str, training: BestOf[Any], threads: int, call: _Call) -> Reply:
    escaped = None
    try:
        _workers.run_all(teams([training], threads), call.poll)
    except _Stopped:
        pass
    except BaseException as error:  # a terminal's Ctrl-C reaches the workers too
        escaped = _messages.dumps_error(error)
    result = training.result()
    pickled = (
        _messages.dumps_error(result) if isinstance(result, Exception) else _messages.dumps(result)
    )
    return Reply(worker, pickled, training.over, training.tally(), escaped)
