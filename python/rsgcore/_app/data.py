"""What the page trains on: a built-in data set that is on disk, or an uploaded table."""

import dataclasses
import io
from typing import Any

import numpy as np

from .. import _tables
from .._models._network import Network
from .._support._arrays import Array
from .._workflow import _holdout, _reading
from .._workflow._problem import Problem
from ..datasets import _named
from . import limits

Arrays = dict[str, Array]  # by the names of a Split's

SCALING = ("x_shift", "x_scale")  # an uploaded table has these arrays too
_PARTS = ("x_train", "y_train", "x_test", "y_test")


@dataclasses.dataclass(frozen=True, eq=False)
class Data:
    name: str
    inputs: int
    outputs: int
    metadata: dict[str, Any]
    notes: tuple[str, ...] = ()
    uploaded: Arrays | None = None  # a built-in data set is read only where it is trained on
    problem: Problem | None = None  # for `fit`, which splits the rows itself

    @property
    def classifies(self) -> bool:
        return "labels" in self.metadata

    def arrays(self) -> Arrays:
        if self.uploaded is not None:
            return self.uploaded
        split = _named.load(self.name, download=False)
        return {part: getattr(split, part) for part in _PARTS}

    def to_npz(self) -> bytes:
        arrays: dict[str, Any] = self.arrays()
        np.savez(file := io.BytesIO(), **arrays)
        return file.getvalue()


def built_in(name: str) -> Data:
    if name not in _named.on_disk():
        raise ValueError(f"the data set {name} is not on this machine, and the page downloads none")
    return Data(name, _named.PIXELS[name], _named.CLASSES, _named.metadata())


def read(
    content: bytes, name: str, options: _tables.Options, expected: _tables.Expected | None = None
) -> _tables.Table:
    table = _tables.read(content, options, name=name, limits=limits.UNPACKED, expected=expected)
    if len(table.names) > limits.COLUMNS:
        raise ValueError(
            f"{name} has {len(table.names):,} columns, and the page takes up to {limits.COLUMNS:,}"
        )
    return table


def problem_of(
    table: _tables.Table, target: str | None, task: str | None = None, **splits: Any
) -> Data:
    """Without a `target`, the labels are an NPZ file's own. `splits` go to `fit`'s reader."""
    found = _reading.problem_of(table, [] if target is None else [target], task=task, **splits)
    notes = (*found.notes, *found.cautions)
    return Data(table.name, found.x.shape[1], found.outputs, found.metadata, notes, problem=found)


def from_table(
    table: _tables.Table, target: str | None, task: str | None = None, **splits: Any
) -> Data:
    """The same, with rows held out and the scaling, for one network."""
    whole = problem_of(table, target, task, one_network=True, **splits)
    found = whole.problem
    assert found is not None
    try:
        parts = _holdout.split(found, 0, _holdout.TEST, None)
    except ValueError:  # whose advice is a flag that the page lacks
        rows = "rows of each class" if found.labels else "rows"
        raise ValueError(f"{table.name} has too few {rows} to hold any out") from None
    found = found.with_means_of(parts.training)
    arrays = [each[part] for part in (parts.training, parts.test) for each in (found.x, found.y)]
    start = Network([found.x.shape[1], 1], seed=0).standardized(arrays[0])
    start = _tables.rescaled(start, arrays[0])
    scaling = {name: getattr(start, name) for name in SCALING}
    note = f"{len(parts.training):,} rows to train on, and {len(parts.test):,} held out."
    uploaded = dict(zip(_PARTS, arrays, strict=True)) | scaling
    return Data(
        table.name, whole.inputs, whole.outputs, found.metadata, (note, *whole.notes), uploaded
    )
