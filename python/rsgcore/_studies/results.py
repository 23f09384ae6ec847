"""What a study finds: panels to draw, and claims with their verdicts."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from .._support._arrays import Array
from .verdicts import Claim

GRADIENT = "squared projected gradient"
ITERATIONS = "iterations N"


@dataclasses.dataclass(frozen=True)
class Curves:
    """Each series is (seeds, len(x)). Groups of `styles` in a row share a colour."""

    title: str
    x: Sequence[float]
    series: Mapping[str, Array]
    x_label: str = ITERATIONS
    value_label: str = GRADIENT
    styles: int = 1
    logarithmic: bool = True


@dataclasses.dataclass(frozen=True)
class Grid:
    """`values` is (seeds, len(y), len(x))."""

    title: str
    x_label: str
    x: Sequence[float]
    y_label: str
    y: Sequence[float]
    value_label: str
    values: Array


@dataclasses.dataclass(frozen=True)
class Result:
    panels: Sequence[Curves | Grid]
    claims: Sequence[Claim]
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    columns: int | None = None  # by default the panels lie in one row


def panel_numbers(panel: Curves | Grid) -> dict[str, Any]:
    return {key: each for key, each in vars(panel).items() if key not in ("styles", "logarithmic")}


def claim_numbers(claim: Claim) -> dict[str, Any]:
    comparisons = []
    for each in claim.comparisons:
        low, mean, high = each.interval
        summary = {"geometric_mean": mean, "interval": [low, high]}
        comparisons.append({"name": each.name, "ratios": each.ratios, **summary})
    return {"claim": claim.text, "verdict": claim.verdict, "comparisons": comparisons}
