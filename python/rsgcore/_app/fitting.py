"""`fit` on an uploaded table, and its predictions for another."""

import dataclasses
from collections.abc import Callable
from typing import Any

from .. import _tables
from .._models._network import Network
from .._support import _arguments
from .._tables import writing
from .._training._many import Job
from .._workflow import _report
from .._workflow._fit import fitted
from .._workflow._problem import Problem
from .._workflow._table_model import TableModel
from . import data

EFFORTS = {"0.25": "Quick", "1": "Usual", "4": "Thorough"}
PREDICTIONS_FILE = "predictions.csv"

_PREVIEW_ROWS = 8


@dataclasses.dataclass(frozen=True, eq=False)
class Order:
    name: str
    problem: Problem
    effort: str  # one of `EFFORTS`
    seed: int

    def __post_init__(self) -> None:
        _arguments.choice("the effort", self.effort, EFFORTS)
        _arguments.seed(_arguments.integer("seed", self.seed))


def perform(order: Order, tell: Callable[..., None]) -> None:
    """`tell` is given the fields of `Progress` as they change."""
    shares: dict[int, float] = {}

    def watching(member: int, job: Job[Network]) -> dict[str, Any]:
        def callback(trainer: Any, _: object) -> None:
            shares[member] = trainer.updates / job.options["iterations"]
            tell(doing="Training", share=sum(shares.values()) / len(shares))

        shares[member] = 0
        return {"callback": callback}

    effort = float(order.effort)
    found = fitted(order.problem, effort=effort, seed=order.seed, progress=False, watching=watching)
    tell(share=1, model=found.model.to_bytes(), held_out=(found.outputs, found.y))


@dataclasses.dataclass(frozen=True)
class Predictions:
    rows: int
    names: list[str]
    first_rows: list[tuple[Any, ...]]
    notes: tuple[str, ...]
    csv: bytes


def predictions(
    model: TableModel, content: bytes, name: str, options: _tables.Options, level: float | None
) -> Predictions:
    """As `rsgcore predict` writes them."""
    table = data.read(content, name, options, _tables.expected_by(model.metadata))
    found = model._encoded(table, {})
    columns, blank = writing.beside(
        _report.predictions(model, found.blocks(), level), table, found.rows, ()
    )
    first_rows = zip(*(values[:_PREVIEW_ROWS].to_pylist() for _, values in columns), strict=True)
    csv = b"".join(writing.to_csv(columns, blank))
    return Predictions(len(blank), [n for n, _ in columns], list(first_rows), found.notes, csv)
