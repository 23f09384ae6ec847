"""Runs in processes of their own.

The core can be interrupted at any moment, but only on a main thread. A process gives each run one,
keeps its warnings and its memory from the other visitors', and can always be ended.
"""

import _thread
import contextlib
import dataclasses
import multiprocessing
import os
import queue
import signal
import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from .. import _core
from . import limits
from .fitting import Order
from .recipe import Recipe
from .training import Progress, perform

_CONTEXT = multiprocessing.get_context("spawn")  # the server has threads, so it must not fork


def _work(orders: Connection, reports: Connection) -> None:
    """An interrupt could cut a message in two, so other threads send and receive them."""
    stopping, outbox = threading.Event(), queue.SimpleQueue[dict[str, Any]]()

    def interrupt(*_: object) -> None:
        if stopping.is_set():  # a Ctrl-C at the terminal is for the server
            stopping.clear()
            raise KeyboardInterrupt

    def listen() -> None:
        with contextlib.suppress(EOFError, OSError):
            orders.recv()
            stopping.set()
            _thread.interrupt_main()
            orders.recv()
        os._exit(0)  # the server has gone

    def send() -> None:
        with contextlib.suppress(OSError):
            while True:
                reports.send(changes := outbox.get())
                if "ending" in changes:
                    break
        os._exit(0)

    signal.signal(signal.SIGINT, interrupt)
    os.environ["RSG_THREADS"] = str(max(1, _core.threads() // 2))
    try:
        recipe = orders.recv()
    except (EOFError, OSError):
        return
    (sender := threading.Thread(target=send, daemon=True)).start()
    try:
        threading.Thread(target=listen, daemon=True).start()
        perform(recipe, lambda **changes: outbox.put(changes))
        signal.signal(signal.SIGINT, lambda *_: None)
    except KeyboardInterrupt:
        outbox.put({"ending": "stopped"})
    sender.join()


class Job:
    """It starts at once. Any thread may read `progress`, and no method waits for the run."""

    def __init__(self, recipe: Recipe | Order) -> None:
        self.recipe: Any = recipe
        self.progress = Progress()
        self.over = threading.Event()  # its process is gone
        self._stop, self._abandon = threading.Event(), threading.Event()
        threading.Thread(target=self._supervise, name="rsgcore", daemon=True).start()

    def stop(self) -> None:
        """Keep the model so far."""
        self._stop.set()

    def abandon(self) -> None:
        self._abandon.set()

    def _supervise(self) -> None:
        ending: dict[str, Any] = {"ending": "stopped"}
        try:
            with contextlib.ExitStack() as stack:
                theirs, orders = map(stack.enter_context, _CONTEXT.Pipe(duplex=False))
                reports, their_reports = map(stack.enter_context, _CONTEXT.Pipe(duplex=False))
                process = _CONTEXT.Process(target=_work, args=(theirs, their_reports), daemon=True)
                process.start()
                stack.callback(process.join)
                stack.callback(process.kill)
                theirs.close()
                their_reports.close()
                orders.send(self.recipe)
                ending = self._follow(orders, reports)
        except (EOFError, OSError):
            lost = "The run's process ended unexpectedly. It may have run out of memory."
            ending = {"ending": "failed", "messages": (lost,)}
        finally:
            self.progress = dataclasses.replace(self.progress, **ending)
            self.over.set()

    def _follow(self, orders: Connection, reports: Connection) -> dict[str, Any]:
        deadline, asked, late = time.monotonic() + limits.SECONDS, False, False
        while not self._abandon.is_set():
            if not asked and (self._stop.is_set() or (late := time.monotonic() > deadline)):
                asked = True
                with contextlib.suppress(BrokenPipeError):  # it has just finished
                    orders.send("stop")
            if not reports.poll(0.05):
                continue
            changes: dict[str, Any] = reports.recv()
            if "ending" in changes:
                if late:
                    notice = f"The page stops a run after {limits.SECONDS // 60} minutes."
                    changes["messages"] = (notice, *changes.get("messages", ()))
                return changes
            self.progress = dataclasses.replace(self.progress, **changes)
        return {"ending": "stopped"}


class Jobs:
    """All the visitors' runs."""

    def __init__(self) -> None:
        self._running: list[Job] = []

    def start(self, recipes: Sequence[Recipe | Order]) -> list[Job]:
        """All of them, or none."""
        self._running = [job for job in self._running if not job.over.is_set()]
        if len(self._running) + len(recipes) > limits.RUNS:
            raise ValueError(f"the server makes up to {limits.RUNS} runs at once: try again soon")
        self._running += (started := [Job(recipe) for recipe in recipes])
        return started
