"""`train_many(executor=...)`: jobs on workers in other processes, and on other machines.

`_dispatch` is the caller's side and `_worker` the worker's. Between them go orders and replies
(`_messages`), through the executor, and the rows, the progress and the word to stop, by a board
(`_boards`).
"""

import sys
from typing import Any

from ..._support._workers import Executor


def is_dask(executor: object) -> bool:
    return isinstance(executor, getattr(sys.modules.get("distributed"), "Client", ()))


def checked(executor: Any) -> Executor | None:
    if executor is None:
        return None
    if isinstance(executor, type) or not callable(getattr(executor, "submit", None)):
        given = (
            f"the class {executor.__name__}"
            if isinstance(executor, type)
            else type(executor).__name__
        )
        raise TypeError(
            f"executor must be a concurrent.futures executor or a Dask Client, not {given}"
        )
    if is_dask(executor) and executor.status in ("closing", "closed"):
        raise RuntimeError("executor is a Dask Client that is closed")
    if is_dask(executor) and executor.asynchronous:
        raise TypeError("executor is an asynchronous Dask Client: make one with asynchronous=False")
    accepted: Executor = executor
    return accepted


def _echo(value: object) -> object:
    return value


def runs_here(executor: Executor) -> bool:
    """Whether its workers share this process's objects, so that nothing has to travel."""
    marker = object()
    return not is_dask(executor) and executor.submit(_echo, marker).result() is marker
