"""`checkpoint=path`: a trainer's file, with what its run needs to go on. See docs/files.md."""

import contextlib
import dataclasses
import json
import os
import tempfile
import time
from collections.abc import Iterator
from typing import Any, Generic

import numpy as np

from .. import _core, stopping
from .._files import _saving
from .._models._dataset import Dataset
from .._models._digests import data_digest, digest, network_digest
from .._models._model import M, Model
from .._support import _arguments
from .._support._errors import FileFormatError
from . import _loading
from ._auto_rate import Attempt
from ._course import Rules, Snapshot, Standing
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
    entries = vars(plan.options) | {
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
    del entries["threads"], entries["device"]
    plain: dict[str, Any] = json.loads(json.dumps(entries, default=_described))
    return plain


def _as_drawn(net: Model) -> Model:
    """As release 0.1.0 standardized it, which left a constant column's weights as they were."""
    drawn, _ = _core.Network.drawn(net._core.architecture).parameters()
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


class Checkpoint(Generic[M]):
    def __init__(self, path: str, plan: Plan[M], own_identity: dict[str, Any]) -> None:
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

    def resume(self) -> tuple[Attempt, Standing[M]] | None:
        if not (found := self._own()):
            return None
        contents, run = found
        with _well_formed(self._path):
            tensors = {name: data for name, (_, _, data) in contents.tensors.items()}
            loss_sum, best_loss = np.frombuffer(tensors["losses"], "<f8").tolist()
            points = np.frombuffer(tensors["history"], "<f8").reshape(-1, 5).tolist()
            best = None
            if self._plan.patience:
                best = self._snapshot(_loading.read(tensors["best"]), best_loss)
            recorder = points, int(run["spacing"]), loss_sum, int(run["batches"])
            attempt = Attempt(
                _arguments.per_layer("rate", run["learning_rate"]),
                int(run["attempt"]),
                *np.frombuffer(tensors.get("attempts", b""), "<f8").tolist(),
            )
            curve = tuple(np.frombuffer(tensors.get("curve", b""), "<f8").tolist())
            return attempt, Standing(
                self._snapshot(contents), best, recorder, Rules(**run["rules"]), curve
            )

    def _snapshot(self, contents: _loading.Contents, loss: float | None = None) -> Snapshot[M]:
        """On the plan's own network, whose metadata may be newer."""
        names = ("weights", "biases", "x_lowest", "x_highest")
        network = self._plan.net.replace(**{name: getattr(contents.model, name) for name in names})
        if contents.options is None:
            raise ValueError("it is not a trainer")
        own = self._plan.options
        options = dataclasses.replace(contents.options, threads=own.threads, device=own.device)
        return Snapshot(network, options, contents.state, loss)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, attempt: Attempt, stopped_at: int | None, standing: Standing[M]) -> None:
        started = time.monotonic()
        points, spacing, loss_sum, batches = standing.recorder
        best = standing.best
        arrays: dict[str, Any] = {
            "history": points,
            "losses": [loss_sum, best.validation_loss if best else np.nan],
        }
        if standing.curve:
            arrays["curve"] = standing.curve
        if attempt.number > 1:
            arrays["attempts"] = attempt.best_rate, attempt.best_score
        tensors = {
            name: ("F64", list(np.shape(values)), np.array(values, "<f8").tobytes())
            for name, values in arrays.items()
        }
        if best:
            inner = best.encode()
            tensors["best"] = "U8", [len(inner)], inner
        run = {
            "identity": self._identity,
            "learning_rate": attempt.learning_rate,
            "attempt": attempt.number,
            "stopped_at": stopped_at,
            "spacing": spacing,
            "batches": batches,
            "rules": vars(standing.rules),
        }
        _saving.write(self._path, standing.present.encode(json.dumps(run), tensors))
        ended = time.monotonic()
        self._due = ended + _WORK_PER_SAVE * (ended - started)
