"""What the published theorems say of a design, before there are any data."""

import contextlib
import dataclasses
import functools
import math
from typing import Any

import numpy as np

from .. import bounds
from .._design import Design, _prescribe
from .._support import _arguments
from .._support._arrays import Array
from .choices import BOX, DENOISE_KEEP, Choices

# The powers of ten that each criterion's slider covers.
RANGES = {
    "phi": (-9, -2),
    "psi": (-7, 0),
    "phi_last": (-6, 0),
    "phi_fit": (-4, 0),
    "alpha": (-3, -0.05),
    "initial_alpha": (-2, 3),
}
ROOTS = {"square_root": 2, "cube_root": 3}  # the two rows of Figure 10
_POINTS = 43


@dataclasses.dataclass(frozen=True, kw_only=True)
class Goal:
    epsilon: float = 0.05
    delta: float = 0.05
    epochs: int = 10
    runs: int = 3
    max_norm: float = 1.0


@dataclasses.dataclass(frozen=True)
class Stage:
    name: str
    learning_rate: float
    budget: bounds.Budget


def _network(choices: Choices, design: Design) -> dict[str, Any]:
    alpha = design.alpha or choices.initial_alpha
    return {"widths": design.widths, "box": BOX, "alpha": alpha, "keep": design.keep}


def stages(choices: Choices, design: Design, goal: Goal) -> list[Stage]:
    """As `Design.prescribe` has them, but with the worst moments in place of the data's."""
    _arguments.count("epochs", goal.epochs)
    _arguments.positive("epsilon", goal.epsilon)
    asked = {"delta": goal.delta, "runs": goal.runs, "epochs": goal.epochs}

    def stage(name: str, epsilon: float, theorem: _prescribe.Theorem, **given: Any) -> Stage:
        theorem = functools.partial(theorem, **given, **asked)
        rate = _prescribe.usual_rate(theorem)
        return Stage(name, rate, theorem(learning_rate=rate, epsilon=epsilon))

    coder = {"keep": DENOISE_KEEP, "box": BOX, "mu": 1, "tau": 1}
    found = [
        stage(
            f"Pretraining hidden {layer + 1}",
            alpha,
            bounds.autoencoder_budget,
            widths=design.widths[layer : layer + 2],
            **coder,
        )
        for layer, alpha in enumerate(design.alpha or ())
    ]
    network = _network(choices, design)
    return [*found, stage("Training", goal.epsilon, bounds.multi_layer_budget, **network)]


def gradient_bound(
    choices: Choices, design: Design, learning_rate: float, iterations: int, batch_size: int
) -> bounds.Bound:
    """The gap is the number of outputs, as in Theorem 17."""
    return bounds.multi_layer(
        iterations=iterations,
        batch_size=batch_size,
        learning_rate=learning_rate,
        initial_gap=design.widths[-1],
        **_network(choices, design),
    )


def capacity(design: Design, goal: Goal) -> bounds.Bound:
    """Of ReLU or tanh units in these widths, on inputs in [0, 1]."""
    norms = [_arguments.positive("the weight norm", goal.max_norm)] * (len(design.widths) - 1)
    radius = math.sqrt(design.widths[0])
    return bounds.radius_margin(radius, design.widths[1:-1], norms, keep=design.keep)


@dataclasses.dataclass(frozen=True)
class Sweep:
    criterion: str
    values: Array
    widths: Array  # (values, L): d_1 to d_L, and NaN where no network meets the criteria
    present: float | None  # where the design itself lies, if it does
    matters: bool


def sweep(choices: Choices, way: str) -> Sweep:
    """Move one criterion over its range, or as in Figure 10 all of them by one of `ROOTS`."""
    _arguments.choice("the criterion", way, ["lower", "phi_last", "phi_fit", *ROOTS])
    name = way if way in RANGES else choices.lower
    used = choices.arguments().keys() - ({"phi_last"} if choices.implies_phi_last else set())
    values = np.logspace(*RANGES[name], _POINTS)
    widths = np.full((_POINTS, choices.depth), np.nan)
    for place, value in enumerate(values.tolist()):
        changes: dict[str, Any] = {name: value}
        if way in ROOTS:
            last = (value * (choices.alpha if choices.pretrain else 1)) ** (1 / ROOTS[way])
            changes.update(phi_last=last, phi_fit=10 * last)
        with contextlib.suppress(ValueError):
            widths[place] = dataclasses.replace(choices, **changes).solve().exact_widths[1:]
    if way in ROOTS:
        return Sweep(name, values, widths, None, matters=True)
    return Sweep(name, values, widths, getattr(choices, name), matters=name in used)
