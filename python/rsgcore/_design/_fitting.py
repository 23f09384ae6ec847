"""Pretraining, if a design has it, and then training on the labels."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from .._models._dataset import Dataset
from .._models._network import Network
from .._support import _arguments
from .._training import _plan
from .._training._pretrain import pretrain
from .._training._run import Run
from .._training._train import train

FOR_EVERY_STAGE = ("seed", "batch_size", "optimizer", "sampling", "threads", "device", "progress")


def refuse_without_pretraining(alpha: Sequence[float] | None, **given: object) -> None:
    for name, value in given.items():
        if alpha is None and value is not None:
            raise TypeError(f"{name} is for a design with pretraining: give design psi and alpha")


def check_options(net: Network, options: dict[str, Any]) -> None:
    """Refuse bad options of `train` before any work."""
    _plan.plan("train", net, _arguments.only(options, _plan.OPTIONS)).check()


def fit(
    net: Network,
    data: Dataset,
    options: dict[str, Any],
    *,
    alpha: Sequence[float] | None,
    unlabeled: ArrayLike | Dataset | None,
    pretrain_iterations: int | Sequence[int] | None,
) -> Run[Network]:
    refuse_without_pretraining(alpha, unlabeled=unlabeled, pretrain_iterations=pretrain_iterations)
    if alpha is None:
        return train(net, data, **options)
    check_options(net, options)
    data._core.check_for(net._core.architecture)
    pretrained = pretrain(
        net,
        data if unlabeled is None else unlabeled,
        iterations=options["iterations"] if pretrain_iterations is None else pretrain_iterations,
        alpha=alpha,
        **_arguments.only(options, FOR_EVERY_STAGE),
    )
    run = train(pretrained.network, data, **options)
    return dataclasses.replace(run, stages=pretrained.stages)
