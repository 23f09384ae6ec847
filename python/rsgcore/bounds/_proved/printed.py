"""Which of the RSG paper's theorems covers a run, and with what numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._models._autoencoder import Autoencoder
from ..._models._dataset import Dataset
from ..._models._model import Model
from ..._models._network import Network
from ..._support import _arguments
from ..._support._errors import AssumptionError
from ...schedules import Power
from ...stopping import StepWeighted
from .._bound import Bound
from .._published import autoencoder, data_moments, multi_layer, single_layer
from .measuring import first_loss
from .setting import Setting, assume, check_sigmoid_squared, standard_rows
from .steps import Steps

Alpha = float | Sequence[float] | None


def _check_data(setting: Setting) -> None:
    net, data = setting.net, setting.data
    extremes = np.array(data._core.range())
    if net.x_shift is not None:
        extremes[:, net.log_x] = np.log(extremes[:, net.log_x])
        extremes = (extremes - net.x_shift) / net.x_scale
    units = "" if net.x_shift is None else " once standardized"
    assume(
        0 <= extremes.min() <= extremes.max() <= 1,
        f"inputs in [0, 1], but x runs from {extremes.min():.4g} to {extremes.max():.4g}{units}",
    )
    if data._weight is not None:
        assume(np.ptp(data._weight[data._core.rows()]) == 0, "rows of equal sample_weight")


def _one_layer(net: Network, setting: Setting, steps: Steps, shared: dict[str, Any]) -> Bound:
    assume(not setting.projected, "one layer with no box or max_norm")
    if steps.schedule is None:
        shared["last_probability"] = steps.last_probability()
    elif isinstance(steps.schedule, Power) and steps.stopping == StepWeighted():
        shared["decay"] = steps.schedule.exponent
    else:
        raise AssumptionError(
            "the bound assumes a constant step, or a Power schedule with StepWeighted stopping"
        )
    return single_layer(net.widths, learning_rate=steps.rates[0], keep=net.keep[0], **shared)


def _autoencoder(net: Autoencoder, setting: Setting, steps: Steps, shared: dict[str, Any]) -> Bound:
    if net.box is None:
        raise AssumptionError("the bound assumes weights in a box")
    moments = data_moments(standard_rows(net, setting.data)[:][0])
    return autoencoder(
        (net.visible, net.hidden),
        learning_rate=steps.rates[0],
        keep=net.keep,
        box=net.box,
        mu=moments.mu,
        tau=moments.tau,
        last_probability=steps.last_probability(),
        **shared,
    )


def published_for(setting: Setting, alpha: Alpha) -> Bound:
    net, options = setting.plan.net, setting.plan.options
    if alpha is not None and len(net.weights) == 1:
        raise TypeError("alpha is for a network with hidden layers")
    if alpha is not None:
        _arguments.spread("alpha", alpha, _arguments.positive, len(net.weights) - 1, "hidden layer")
    check_sigmoid_squared(net)
    steps = setting.plain_sgd()
    assume(not options.weight_decay, "no weight_decay")
    assume(np.all(options.learning_rate), "that no layer is frozen")
    assume(
        min(setting.keeps) == 1 or getattr(net, "mask_per", None) != "weight",
        'dropout of units, not mask_per="weight"',
    )
    _check_data(setting)
    shared: dict[str, Any] = {
        "iterations": steps.count,
        "batch_size": options.batch_size,
        "initial_gap": first_loss(setting),
    }
    if len(net.biases) == 1:
        return _one_layer(net, setting, steps, shared)
    assume(steps.schedule is None, "a constant step, with no schedule")
    if isinstance(net, Autoencoder):
        return _autoencoder(net, setting, steps, shared)
    assume(not any(net.max_norm), "hidden layers in a box, and no max_norm")
    assume(all(net.box[:-1]), "hidden layers in a box")
    assume(steps.last_probability() is None, "uniform stopping")
    if alpha is None:
        raise AssumptionError(
            "the bound assumes pretrained hidden layers: pass the alpha that pretrain reached"
        )
    keep = net.keep if len(set(net.keep)) > 1 else net.keep[0]
    rate = options.learning_rate
    return multi_layer(
        net.widths, learning_rate=rate, box=net.box, alpha=alpha, keep=keep, **shared
    )


def published(
    net: Model,
    x: ArrayLike | Dataset,
    y: ArrayLike | None = None,
    *,
    alpha: Alpha = None,
    **options: Any,
) -> Bound:
    """`single_layer`, `autoencoder` or `multi_layer`, with its numbers read from a planned run.

    It is no guarantee. The paper has no biases, so they are not counted. The gap is the first loss.
    The other arguments are `proved`'s.

    Parameters
    ----------
    alpha : float or list, optional
        With hidden layers: the squared projected gradient that `pretrain` brought them to.

    Raises
    ------
    AssumptionError
        If no theorem of the paper covers this run.
    """
    return published_for(Setting.checked("published", net, x, y, options), alpha)
