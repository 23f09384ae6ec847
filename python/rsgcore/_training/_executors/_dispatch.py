"""The caller's side: it sends the jobs, and the rows to the workers that ask for them."""

import collections
import contextlib
import contextvars
import dataclasses
import math
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..._models._dataset import Dataset, Packed, pack
from ..._models._digests import data_digest
from ..._support._workers import Executor
from .._best_of import BestOf, Tally
from .._scheduling import bar
from . import _boards, _messages, is_dask
from ._messages import Order, Reply
from ._worker import train_job

_WATCH_SECONDS = 0.01
_GRACE_SECONDS = 3.0  # for jobs that were told to stop to hand in their runs so far


def send(
    executor: Executor,
    trainings: Mapping[int, BestOf[Any]],
    rows: Sequence[object],
    data: Dataset,
    threads: int | None,
    progress: bool | None,
    keep: Callable[[int, Any], None],
) -> None:
    """Run each training on a worker, and `keep` its outcome or exception under its place."""
    board = _boards.Scheduler(executor) if is_dask(executor) else _boards.Folder()
    datasets, validations = _distinct(data, [each.plan.validation for each in trainings.values()])
    orders = []
    for (place, training), validation in zip(trainings.items(), validations, strict=True):
        plan = dataclasses.replace(training.plan, validation=None)
        try:
            job = _messages.dumps((plan, rows[place], validation))
        except Exception as error:
            raise TypeError(
                f"jobs[{place}] cannot be sent to a worker: {error}. {_messages.ADVICE}"
            ) from error
        own = plan.options.threads or (1 if plan.options.device == "cpu" else plan.runs)
        orders.append(Order(board, place, job, min(own, threads or own)))
    tallies = {place: training.tally() for place, training in trainings.items()}
    dispatch = _Dispatch(executor, board, pack(datasets), orders, tallies, keep)
    with bar(progress, "training", dispatch.tallies) as watch:
        try:
            board.open(dispatch.data)
            while dispatch.advance(threads or math.inf):
                if watch:
                    watch()
                time.sleep(_WATCH_SECONDS)
        finally:
            dispatch.stop()


def _distinct(
    data: Dataset, validations: Sequence[Dataset | None]
) -> tuple[list[Dataset], list[int | None]]:
    """The data sets to send, and the place of each job's among them.

    Jobs that were given the same arrays have each made a data set of them.
    """
    datasets, by_content, places = [data], dict[object, int](), {}
    for each in dict.fromkeys(validations):
        if each is not None:
            shapes = each._x.shape[1], None if each._y is None else each._y.shape[1:]
            content = shapes, data_digest(each)
            places[id(each)] = by_content.setdefault(content, len(datasets))
            if places[id(each)] == len(datasets):
                datasets.append(each)
    return datasets, [places.get(id(each)) for each in validations]


class _Dispatch:
    def __init__(
        self,
        executor: Executor,
        board: _boards.Board,
        data: Packed,
        orders: Iterable[Order],
        tallies: dict[int, Tally],
        keep: Callable[[int, Any], None],
    ) -> None:
        self._executor, self._board, self._keep, self.data = executor, board, keep, data
        self._waiting = collections.deque(orders)
        self._sent: dict[int, tuple[Order, Any]] = {}
        self._attempts = 0
        self._posted: threading.Event | None = None
        self._supplied: dict[str, int] = {}  # the attempt that last took rows for each worker
        self._lacking: set[str] = set()
        self._tallies, self._next_look = tallies, 0.0

    def tallies(self) -> Iterable[Tally]:
        if self._sent and time.monotonic() >= self._next_look:
            posted = self._board.tallies()
            self._tallies |= {place: posted[place] for place in list(self._sent) if place in posted}
            self._next_look = time.monotonic() + self._board.seconds_between_visits
        return self._tallies.values()

    def advance(self, threads: float) -> bool:
        """Take in the replies, and send what there is room for. Returns whether work is left."""
        self._collect()
        room = threads - sum(order.threads for order, _ in self._sent.values())
        while self._waiting and self._waiting[0].threads <= room:
            room -= self._waiting[0].threads
            self._submit(self._waiting.popleft())
        return bool(self._sent or self._waiting)

    def _submit(self, order: Order) -> None:
        """An executor gives no choice of worker. But one that lacked the rows is an idle one."""
        self._attempts += 1
        order = dataclasses.replace(order, attempt=self._attempts, data=None)
        if self._lacking:
            self._supplied[self._lacking.pop()] = order.attempt
            order = dataclasses.replace(order, data=self.data)
        # In this thread, a Ctrl-C within `submit` would lose the future of a job that still runs.
        self._posted = posted = threading.Event()
        arguments = [self._post, order, posted]
        threading.Thread(target=contextvars.copy_context().run, args=arguments, daemon=True).start()
        posted.wait()

    def _post(self, order: Order, posted: threading.Event) -> None:
        options = {"pure": False} if is_dask(self._executor) else {}
        try:
            self._sent[order.place] = order, self._executor.submit(train_job, order, **options)
        except Exception as error:  # it is broken or shut down
            self._keep(order.place, error)
        finally:
            posted.set()

    def _collect(self) -> None:
        again = []
        for order, reply in self._replies():
            if isinstance(reply, Exception):
                self._keep(order.place, reply)
            elif isinstance(reply, BaseException):
                raise reply
            elif reply.escaped:
                raise pickle.loads(reply.escaped)
            elif not reply.over:
                again.append(order)
                if order.attempt > self._supplied.get(reply.worker, 0):  # no rows are on their way
                    self._lacking.add(reply.worker)
        self._waiting.extendleft(reversed(again))

    def _replies(self) -> Iterator[tuple[Order, Reply | BaseException]]:
        """Those that have come, once their results are kept."""
        for place, (order, future) in list(self._sent.items()):
            if future.done():
                if isinstance(reply := _reply(future), Reply) and reply.result is not None:
                    self._keep(place, pickle.loads(reply.result))
                    self._tallies[place] = reply.tally or self._tallies[place]
                del self._sent[place]
                yield order, reply

    def stop(self) -> None:
        """Have the workers drop the rows, and hand in the runs that are under way."""
        try:
            if not is_dask(self._executor):  # which would cancel those at work too
                self._cancel()
        finally:
            self._board.close()
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._awaits_more() and time.monotonic() < deadline:
            with contextlib.suppress(KeyboardInterrupt):  # a second one must not lose the work
                list(self._replies())
                time.sleep(_WATCH_SECONDS)
        self._cancel()
        self._sent.clear()

    def _awaits_more(self) -> bool:
        return bool((self._posted and not self._posted.is_set()) or self._sent)

    def _cancel(self) -> None:
        for _, future in reversed(list(self._sent.values())):
            with contextlib.suppress(Exception):  # it may be shut down
                future.cancel()


def _reply(future: Any) -> Reply | BaseException:
    """An exception is the executor's own: it lost the worker, or cancelled the job."""
    try:
        reply: Reply = future.result()
    except BaseException as error:
        if not future.cancelled() and future.exception() is None:
            raise  # a signal handler's, while the reply was being fetched
        return error
    return reply
