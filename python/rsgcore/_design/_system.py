"""Table 2 as a linear system in the logarithms of d_1 ... d_L and the keep rate."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._support._errors import Message, Option, named
from .._support._logarithms import from_log10

Vector = NDArray[np.float64]

USUAL_KEEP = 0.5
ROUNDING = 1e-9  # of a logarithm


@dataclasses.dataclass(frozen=True)
class Equation:
    """The product of ``unknown ** power`` has this logarithm. Unknown -1 is the keep rate."""

    name: str  # the argument that it comes from
    powers: dict[int, int]
    logarithm: float


def criteria(
    input_width: int, log_phi: dict[str, float], phi_last: float, phi_fit: float | None
) -> list[Equation]:
    """Unknown l is d_l. `log_phi` has the L - 2 lower layers' criteria, by name."""
    depth = len(log_phi) + 2
    equations = [fixed("input_width", 0, input_width)]
    for first, (name, logarithm) in enumerate(log_phi.items()):
        equations.append(Equation(name, {-1: 1, first: 1, first + 1: 1, first + 2: 1}, -logarithm))
    equations.append(Equation("phi_last", {-1: -1, depth - 1: 1, depth: 1}, -math.log(phi_last)))
    if phi_fit is not None:
        equations.append(Equation("phi_fit", {-1: -2, depth: 1}, -math.log(phi_fit)))
    return equations


def fixed(name: str, unknown: int, value: float) -> Equation:
    return Equation(name, {unknown: 1}, math.log(value))


def solve(equations: Sequence[Equation], depth: int) -> Vector:
    """The logarithms of d_0 ... d_L and the keep rate.

    Freedom that the equations leave goes to even hidden widths, and then to the usual keep rate.
    """
    unknowns = np.eye(depth + 2)
    matrix = np.array([sum(p * unknowns[u] for u, p in each.powers.items()) for each in equations])
    wanted = np.array([each.logarithm for each in equations])
    solution, free = _nearest(np.zeros(depth + 2), unknowns, matrix, wanted)
    _refuse_clash(equations, matrix, wanted, wanted - matrix @ solution)
    spread = unknowns[1:depth] - unknowns[1:depth].mean(axis=0)
    solution, free = _nearest(solution, free, spread, np.zeros(depth - 1))
    return _nearest(solution, free, unknowns[-1:], np.log([USUAL_KEEP]))[0]


def _nearest(start: Vector, free: Vector, matrix: Vector, wanted: Vector) -> tuple[Vector, Vector]:
    """Least squares along the columns of `free`, and the directions that are free after it."""
    if not free.size:
        return start, free
    left, values, right = np.linalg.svd(matrix @ free)
    rank = int((values > ROUNDING).sum())
    step = right[:rank].T @ (left[:, :rank].T @ (wanted - matrix @ start) / values[:rank])
    return start + free @ step, free @ right[rank:].T


def _refuse_clash(
    equations: Sequence[Equation], matrix: Vector, wanted: Vector, residuals: Vector
) -> None:
    """Only equations that depend on each other can have a least-squares residual."""
    clashing = [e.name for e, gap in zip(equations, residuals, strict=True) if abs(gap) > ROUNDING]
    if not clashing:
        return
    advice = "Change one of them, or the depth"
    for name in (name for name in clashing if name in ("phi_last", "phi_fit")):
        others = np.array([each.name != name for each in equations])
        rest = np.linalg.lstsq(matrix[others], wanted[others], rcond=None)[0]
        if np.abs(matrix @ rest - wanted)[others].max() <= ROUNDING:
            value = from_log10(-float((matrix[~others] @ rest)[0]) / math.log(10))
            advice = Message("The others imply ", Option(name), f"={value:.12g}")
    names = [part for name in clashing for part in (", ", named(name))][1:]
    raise Message("no network meets all of ", *names, ": they clash. ", advice).error()
