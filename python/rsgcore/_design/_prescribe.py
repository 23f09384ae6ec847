"""The batch size and iterations of every stage: the second half of Tables 3 and 4."""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import bounds
from .._models._dataset import Dataset, as_dataset
from .._models._derived import counted_x
from .._models._network import Network
from .._support import _arguments
from .._support._errors import AssumptionError
from .._training._pretrain import pretrain
from ._prescription import Prescription, Stage, absurdity

Theorem = Callable[..., bounds.Budget]

# A hidden layer's moments depend on how the layers below are trained, so take the worst.
_HIDDEN_MOMENTS = bounds.Moments(mu=1, tau=1, mean_square=1)


@dataclasses.dataclass(frozen=True)
class Goal:
    epsilon: float
    delta: float
    epochs: int
    runs: int
    learning_rate: float | None
    box: float
    denoise_keep: float


def prescribe(
    net: Network,
    alpha: tuple[float, ...] | None,
    x: ArrayLike | Dataset,
    unlabeled: ArrayLike | Dataset | None,
    goal: Goal,
    pretrain_delta: float | Sequence[float] | None,
    notes: Sequence[str],
) -> Prescription:
    _arguments.count("epochs", goal.epochs)
    _arguments.optional("learning_rate", goal.learning_rate, _arguments.positive)
    _arguments.probability("denoise_keep", goal.denoise_keep)
    data, moments = _measured("x", net, x)
    stages, rows = [], data._core.counted()
    if alpha is None:
        alpha = initial_alpha(net, data, goal.denoise_keep, goal.learning_rate or 0.5)
    else:
        if unlabeled is not None:
            data, moments = _measured("unlabeled", net, unlabeled)
        deltas = (goal.delta,) * len(alpha)
        if pretrain_delta is not None:
            deltas = _arguments.spread(
                "pretrain_delta",
                pretrain_delta,
                _arguments.chance_of_failure,
                len(alpha),
                "hidden layer",
            )
        for layer, (epsilon, delta) in enumerate(zip(alpha, deltas, strict=True)):
            seen = _HIDDEN_MOMENTS if layer else moments
            theorem = functools.partial(
                bounds.autoencoder_budget,
                net.widths[layer : layer + 2],
                keep=goal.denoise_keep,
                box=goal.box,
                mu=seen.mu,
                tau=seen.tau,
            )
            own = dataclasses.replace(goal, epsilon=epsilon, delta=delta)
            stages.append(_stage(f"pretraining layer {layer}", theorem, own, data._core.counted()))
    theorem = functools.partial(
        bounds.multi_layer_budget, net.widths, box=net.box, alpha=alpha, keep=net.keep[0]
    )
    stages.append(_stage("training", theorem, goal, rows))
    return Prescription(
        network=net,
        stages=tuple(stages),
        alpha=alpha,
        runs=goal.runs,
        denoise_keep=goal.denoise_keep,
        notes=(*notes, *_verdicts(stages, goal.epochs)),
    )


def _measured(name: str, net: Network, x: ArrayLike | Dataset) -> tuple[Dataset, bounds.Moments]:
    data = as_dataset(x, None)
    if (columns := data._x.shape[1]) != net.widths[0]:
        raise ValueError(f"{name} has {columns} columns, but the design has {net.widths[0]} inputs")
    if data._weight is not None:
        raise AssumptionError(f"the theorems assume rows of equal weight, but {name} has weights")
    try:
        return data, bounds.data_moments(counted_x(data) if data is x else data._x)
    except AssumptionError as error:
        raise AssumptionError(str(error).replace(" x has ", f" {name} has ")) from None


def initial_alpha(
    net: Network, data: Dataset, denoise_keep: float, learning_rate: float
) -> tuple[float, ...]:
    """What `pretrain` measures against any alpha before its first update."""
    untrained = pretrain(
        net,
        data,
        iterations=0,
        alpha=sys.float_info.max,
        denoise_keep=denoise_keep,
        learning_rate=learning_rate,
        seed=net.seed,
        device=data._core.device,
        progress=False,
    )
    return tuple(stage.gradient_norm2 or sys.float_info.min for stage in untrained.stages)


def _stage(name: str, theorem: Theorem, goal: Goal, rows: int) -> Stage:
    theorem = functools.partial(theorem, delta=goal.delta, runs=goal.runs, epochs=goal.epochs)
    rate = usual_rate(theorem) if goal.learning_rate is None else goal.learning_rate
    asked = theorem(learning_rate=rate, epsilon=goal.epsilon, samples=rows)
    # The batch size and the iterations that a theorem asks for both fall as 1 / epsilon.
    unit = theorem(learning_rate=rate, epsilon=1)
    batches = np.arange(1, rows + 1)
    iterations = np.floor(float(rows * goal.epochs) / batches)
    epsilons = np.maximum(unit.exact_batch_size / batches, unit.exact_iterations / iterations)
    best = epsilons.argmin()
    return Stage(
        name=name,
        epsilon=goal.epsilon,
        learning_rate=rate,
        batch_size=asked.batch_size,
        iterations=asked.iterations,
        samples=asked.samples,
        rows=rows,
        reachable_epsilon=float(epsilons[best]),
        reachable_batch_size=int(batches[best]),
        reachable_iterations=int(iterations[best]),
    )


def usual_rate(theorem: Theorem) -> float:
    """Near half the limit, where a step descends most by either theorem."""
    rate = 0.5
    while rate > sys.float_info.min:
        with contextlib.suppress(AssumptionError):
            theorem(learning_rate=2 * rate, epsilon=1)
            break
        rate /= 2
    return rate


def _verdicts(stages: Sequence[Stage], epochs: int) -> list[str]:
    verdicts = [absurdity(stage, epochs) for stage in stages if not stage.feasible]
    if not all(stage.feasible for stage in stages[:-1]):
        verdicts.append("The figures for training assume that pretraining reaches alpha anyway.")
    if verdicts:
        verdicts.append("Real runs usually need far less: Design.train takes ordinary sizes.")
    return verdicts
