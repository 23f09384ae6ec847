"""Layer-wise pretraining."""

import dataclasses
import numbers
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._models._autoencoder import Autoencoder
from .._models._dataset import Dataset, as_dataset
from .._models._derived import encoded, without_targets
from .._models._network import Network, checked_network
from .._support import _arguments
from .._support._errors import DivergenceError, Message, Option, refusal
from . import _checkpoint, _history, _loading, _plan
from ._best_of import BestOf, keeping
from ._run import Run
from ._scheduling import run_here

T = TypeVar("T")


def pretrain(
    net: Network,
    x: ArrayLike | Dataset,
    *,
    iterations: int | Sequence[int],
    denoise_keep: float | Sequence[float] = 0.7,
    alpha: float | Sequence[float] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Run[Network]:
    """Train each hidden layer in turn as a denoising autoencoder (Algorithm 2).

    A layer starts from its weights in `net`, stays inside its constraints, and learns on what the
    encoders below give for clean rows. The output layer is left alone. The decoder is linear where
    a layer's inputs can leave [0, 1], and otherwise a sigmoid.

    `iterations`, `denoise_keep`, `alpha` and `learning_rate` are each one number, or one for each
    hidden layer.

    Parameters
    ----------
    net : Network
    x : array-like or Dataset
        Any rows, with or without labels.
    iterations : int
        N for each layer.
    denoise_keep : float
        The probability that an input is kept.
    alpha : float, optional
        Stop a layer early once its squared projected gradient on all the rows is at most this. It
        is measured at the start, and after every four passes' worth of updates.
    **options
        The options of `train`, for each layer.

    Returns
    -------
    Run
        Its `stages` are the layers' own runs, its `learning_rate` has their rates, and its
        `history` is theirs end to end.

    Warns
    -----
    RuntimeWarning
        As `train` does, and if a layer does not reach its `alpha`.
    """
    allowed = [*_plan.OPTIONS, "denoise_keep", "alpha", "progress"]
    _arguments.check_keywords("pretrain", options, allowed)
    progress = _arguments.optional("progress", progress, _arguments.flag)
    path = _plan.checkpoint_path(options.get("checkpoint"))
    seed = _checkpoint.seed(options.get("seed"), path)
    options.update(iterations=iterations, seed=seed, checkpoint=path)
    data = without_targets(as_dataset(x, None, checked_network(net)._core))
    validation = _plan.validation_set(options.get("validation"), net)
    options["validation"] = validation = validation and without_targets(validation)
    plans = _plans(net, data, denoise_keep, alpha, options)
    if validation and plans[0].net.output == "sigmoid" and not _in_unit_range(validation):
        raise ValueError(
            "validation has values outside [0, 1], which the decoder for x cannot give: clip them"
        )
    stages: list[Run[Autoencoder]] = []
    messages: list[str] = []

    def result() -> Run[Network]:
        core = net._core
        for layer, stage in enumerate(stages):
            core = _core.with_encoder(core, layer, stage.network._core)
        return Run(
            network=net._template.around(core),
            updates=sum(stage.updates for stage in stages),
            seed=options["seed"],
            learning_rate=tuple(float(np.mean(stage.learning_rate)) for stage in stages),
            history=_history.joined([stage.history for stage in stages]),
            stages=tuple(stages),
            _options=None,
        )

    trainings: list[BestOf[Autoencoder]] = []

    def so_far() -> Run[Network]:
        stages.extend(filter(None, (training.so_far() for training in trainings)))
        return result()

    with keeping("run", so_far):
        for layer, plan in enumerate(plans):
            if stages:
                data = encoded(stages[-1].network, data)
                validation = validation and encoded(stages[-1].network, validation)
            trainings.append(BestOf(dataclasses.replace(plan, validation=validation), data))
            run_here(trainings, plan.options.threads, progress, f"pretraining layer {layer}")
            try:
                outcome = trainings[0].outcome()
            except DivergenceError as error:
                raise DivergenceError(Message(f"layer {layer}: ", error), error.iteration) from None
            trainings.clear()
            stages.append(outcome.run)
            for message in (*outcome.warnings, *_shortfall(outcome.run, plan.alpha)):
                messages.append(Message(f"layer {layer}: ", message))
        for message in messages:
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    return result()


def _plans(
    net: Network, data: Dataset, denoise_keep: object, alpha: object, options: dict[str, Any]
) -> list[_plan.Plan[Autoencoder]]:
    """For every layer, so that bad options are refused before any work."""
    hidden = _core.layers_to_pretrain(net._core.architecture)

    def spread(name: str, value: object, convert: Callable[[str, Any], T]) -> tuple[T, ...]:
        return _arguments.spread(name, value, convert, hidden, "hidden layer")

    keeps = spread("denoise_keep", denoise_keep, _arguments.number)
    alphas = spread("alpha", alpha, _alpha)
    own = {
        name: spread(name, options[name], lambda _, value: value)
        for name in ("iterations", "learning_rate")
        if name in options
    }
    plans = []
    for layer in range(hidden):
        with _arguments.blaming("denoise_keep"):
            core = _core.layer_autoencoder(net._core, layer, keeps[layer], data._core)
        model = _loading.model_around(core)
        given = options | {name: values[layer] for name, values in own.items()}
        if isinstance(rate := given.get("learning_rate"), numbers.Real) and rate == 0:
            raise refusal(
                "learning_rate", "must be positive: to skip a layer, give it 0 iterations"
            )
        if options["checkpoint"]:
            given["checkpoint"] = _checkpoint.beside(options["checkpoint"], "layer", layer)
        given["seed"] = _core.derived_seed(options["seed"], layer)
        plan = _plan.plan("pretrain", model, given)
        last = layer + 1 == hidden  # the rows of any layer above depend on where this one ends
        plans.append(dataclasses.replace(plan, alpha=alphas[layer], may_extend=last))
        plans[-1].check()
    return plans


def _alpha(name: str, value: object) -> float | None:
    return _arguments.optional(name, value, _arguments.positive)


def _in_unit_range(data: Dataset) -> bool:
    lowest, highest = data._core.target_range()
    return lowest >= 0 and highest <= 1


def _shortfall(stage: Run[Autoencoder], alpha: float | None) -> list[str]:
    if alpha is None or (stage.gradient_norm2 or 0) <= alpha:
        return []
    return [
        Message(
            f"the squared projected gradient is still {stage.gradient_norm2:.3g} after "
            f"{stage.updates} updates, above ",
            Option("alpha", alpha),
            ": allow more iterations, or use a larger ",
            Option("batch_size"),
        )
    ]
