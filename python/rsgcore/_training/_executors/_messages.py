"""What goes through an executor.

Jobs and results are pickled here, and not by the executor: a process pool that fails to unpickle
something is broken for good.
"""

import dataclasses
import importlib
import pickle
import traceback
from typing import Any

from ... import _core
from ..._models._dataset import Packed
from ..._support._errors import add_note
from .._best_of import Tally
from ._boards import Board

ADVICE = (
    "A callback, or a subclass of a network, must be one that the workers can import, unless "
    "cloudpickle is installed here and there. It may hold no lock or open file."
)


@dataclasses.dataclass(frozen=True)
class Order:
    board: Board
    place: int
    job: bytes  # a plan, its rows, and which of the data sets it validates on
    threads: int
    attempt: int = 0  # so that an executor that remembers results takes it for a new one
    data: Packed | None = None  # for a worker that the board does not reach
    version: str = dataclasses.field(default_factory=lambda: _core.version)


@dataclasses.dataclass(frozen=True)
class Reply:
    worker: str
    result: bytes | None = None  # an outcome or an exception. None if the worker lacks the data.
    over: bool = False  # or else the result is the run so far
    tally: Tally | None = None
    escaped: bytes | None = None  # such as a KeyboardInterrupt, which ends all the jobs


def dumps(value: object) -> bytes:
    """By cloudpickle if there is one, which also takes lambdas and a notebook's functions."""
    try:
        pickler: Any = importlib.import_module("cloudpickle")
    except ImportError:
        pickler = pickle
    return bytes(pickler.dumps(value, pickle.HIGHEST_PROTOCOL))


@dataclasses.dataclass
class _ByItsOwnRule:
    """Importing Dask changes how exceptions are pickled, and a SystemExit then loses its code."""

    error: BaseException

    def __reduce__(self) -> Any:
        return self.error.__reduce__()


def dumps_error(error: BaseException) -> bytes:
    """With its traceback as a note. One that does not survive pickling becomes a RuntimeError."""
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    note = f"On the worker:\n{frames}"
    add_note(error, note)
    try:
        pickle.loads(pickled := dumps(_ByItsOwnRule(error)))
    except Exception:
        stand_in = RuntimeError(f"{type(error).__name__}: {error}")
        add_note(stand_in, note)
        if run := vars(error).get("run"):
            vars(stand_in)["run"] = run
        return dumps(stand_in)
    return pickled
