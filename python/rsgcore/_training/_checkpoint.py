"""`checkpoint=path`: a model's file, with what its run needs to go on. See docs/files.md."""

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core, stopping
from .._models._dataset import Dataset
from .._models._digests import data_digest, digest, network_digest
from .._models._model import Model
from .._support import _arguments
from .._support._errors import FileFormatError
from . import _loading
from ._plan import Plan

# Between two saves, this many times the length of one goes to training.
_WORK_PER_SAVE = 10


def beside(path: str, kind: str, number: int) -> str:
    """The file of a run or a layer. The first has the path itself."""
    stem, extension = os.path.splitext(path)
    return f"{stem}.{kind}{number}{extension}" if number else path


def seed(given: object, path: str | None) -> int:
    """With none given, that of the run which is being resumed, or else a fresh one."""
    if given is None and path is not None and (found := _read(path)):
        with _well_formed(path):
            return _arguments.seed(found[1]["identity"]["seed"])
    return _arguments.seed(given)


def identity(plan: Plan[Any], data: Dataset) -> dict[str, Any]:
    """All that decides a run's bits and history, in JSON values."""
    has_slopes = any(each and each._jacobian is not None for each in (data, plan.validation))
    entries = vars(plan.options) | {
        "jacobian_weight": plan.options.jacobian_weight if has_slopes else None,
        "the initial network": network_digest(plan.net),
        "the data": data_digest(data),
        "validation": plan.validation and data_digest(plan.validation),
        "learning_rate": "auto" if plan.auto_rate else plan.options.learning_rate,
        "iterations": plan.iterations,
        "stopping": plan.stoppings[0],
        "record_every": plan.record_every,
        "patience": plan.patience,
        "alpha": plan.alpha,
    }
    if plan.solves:
        entries["optimizer"] = "solve"
        entries["weight_decay"] = "auto" if plan.auto_decay else plan.options.weight_decay
    del entries["threads"], entries["device"]
    plain: dict[str, Any] = json.loads(json.dumps(entries, default=_described))
    return plain


def _as_drawn(net: Model) -> Model:
    """As release 0.1.0 standardized it, which left a constant column's weights as they were."""
    drawn = _core.Network.drawn(net._core.architecture).parameters()[0]
    weights = [np.where(own == 0, old, own) for own, old in zip(net.weights, drawn, strict=True)]
    return net.replace(weights=weights, project=True)


def _described(option: Any) -> list[Any]:
    values = (digest([each]) if isinstance(each, tuple) else each for each in vars(option).values())
    return [type(option).__name__, *values]


def _read(path: str) -> tuple[_loading.Contents, dict[str, Any]] | None:
    try:
        contents = _loading.read(path)
    except FileNotFoundError:
        return None
    if contents.run is None:
        raise ValueError(f"{path} holds a saved model, not a checkpoint: choose another path")
    return contents, contents.run


def _check_writable(path: str) -> None:
    try:
        tempfile.TemporaryFile(dir=os.path.dirname(path)).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


@contextlib.contextmanager
def _well_formed(path: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise FileFormatError(f"cannot resume from {path}: its run is malformed") from error


class Checkpoint:
    def __init__(self, path: str, plan: Plan[Any], own_identity: dict[str, Any]) -> None:
        """Refuses a file that belongs to another run."""
        self._path, self._plan, self._identity = path, plan, own_identity
        self._due = 0.0
        _check_writable(path)
        self._own()

    def _own(self) -> tuple[_loading.Contents, dict[str, Any]] | None:
        if not (found := _read(self._path)):
            return None
        with _well_formed(self._path):
            saved = dict(found[1]["identity"])
            others = [name for name in self._identity if not self._agrees(name, saved.get(name))]
            rule = saved["stopping"] and saved["stopping"][0]
        if "stopping" in others and rule and rule not in stopping.__all__:
            raise FileFormatError(f"cannot resume from {self._path}: unknown stopping {rule}")
        if others:
            unseeded = (
                "the initial network" in others and found[0].model.seed != self._plan.net.seed
            )
            raise ValueError(
                f"{self._path} is the checkpoint of another run, which differs in "
                f"{', '.join(others)}. Delete it or choose another path"
                + (f". Its network had seed={found[0].model.seed}" if unseeded else "")
            )
        return found

    def _agrees(self, name: str, saved: Any) -> bool:
        plan = self._plan
        if saved == self._identity[name]:
            return True
        if name == "iterations":
            return bool(plan.may_extend and plan.stoppings == (None,) and saved < plan.iterations)
        if name == "the initial network":
            return bool(saved == network_digest(_as_drawn(plan.net)))
        return False

    def to_resume(self) -> bytes | None:
        """The path, if there is a file."""
        return os.fsencode(self._path) if self._own() else None

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, run: _core.Run) -> None:
        started = time.monotonic()
        run.save(os.fsencode(self._path), json.dumps(self._identity))
        ended = time.monotonic()
        self._due = ended + _WORK_PER_SAVE * (ended - started)
