"""Probabilities that mean what they say, by a temperature (Guo, Pleiss, Sun and Weinberger,
*On calibration of modern neural networks*)."""

from collections.abc import Sequence

import numpy as np

from .._models._network import Network
from ._problem import Problem
from ._scores import LEAST_PROBABILITY
from ._splits import Held

_FACTORS = 2.0 ** (np.arange(-24, 17) / 16)
_MOST_CELLS = 200_000


def calibrated(networks: Sequence[Network], problem: Problem, held: Held) -> list[Network]:
    """With their logits times the factor that suits the held-out rows best.

    It is folded into the last layer, so that every reader of the file gets it. As in Platt's
    method, the targets stop short of certainty by about one row.
    """
    if not problem.classes:
        return list(networks)
    held = held.taking(np.arange(0, len(held), -(-len(held) * problem.classes // _MOST_CELLS)))
    logits = np.log(np.maximum(held.outputs(networks, problem.x), LEAST_PROBABILITY))
    own, doubt = logits[np.arange(len(held)), problem.y[held.rows]], 1 / (len(held) + 2)
    aimed, weights = (1 - doubt) * own + doubt * logits.mean(axis=1), problem.weights(held.rows)
    losses = [
        np.sum(weights * (np.log(np.exp(factor * logits).sum(axis=1)) - factor * aimed))
        for factor in _FACTORS
    ]
    factor = _FACTORS[np.argmin(losses)]
    return [
        net.replace(
            weights=[*net.weights[:-1], factor * net.weights[-1]],
            biases=[*net.biases[:-1], factor * net.biases[-1]],
        )
        for net in networks
    ]
