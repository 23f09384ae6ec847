"""Probabilities that mean what they say.

The method is the temperature of Guo, Pleiss, Sun and Weinberger, *On calibration of modern neural
networks*. As in Platt's, the targets stop short of certainty by about one row.
"""

from collections.abc import Sequence

import numpy as np

from .._models._network import Network
from ._members import Members
from ._problem import Problem
from ._scores import LEAST_PROBABILITY

_FACTORS = 2.0 ** (np.arange(-24, 17) / 16)
_MOST_CELLS = 200_000


def sample(problem: Problem) -> slice:
    """The rows that choose a temperature."""
    return slice(None, None, -(-len(problem.y) * problem.classes // _MOST_CELLS))


def tempered(networks: Sequence[Network], factor: float) -> list[Network]:
    """With a factor on the logits. It is in the last layer, so every reader of the file gets it."""
    return [
        net.replace(
            weights=[*net.weights[:-1], factor * net.weights[-1]],
            biases=[*net.biases[:-1], factor * net.biases[-1]],
        )
        for net in networks
    ]


def calibrated(members: Members, problem: Problem) -> Members:
    """With their logits times the factor that suits the held-out rows best."""
    if not problem.classes:
        return members
    every, fair = (
        np.log(np.maximum(p, LEAST_PROBABILITY)) for p in (members.held_out, members.fair)
    )
    some = sample(problem)
    logits, weights = every[some], problem.weights(some)
    own, doubt = logits[np.arange(len(logits)), problem.y[some]], 1 / (len(logits) + 2)
    aimed = (1 - doubt) * own + doubt * logits.mean(axis=1)
    losses = [
        np.sum(weights * (np.log(np.exp(factor * logits).sum(axis=1)) - factor * aimed))
        for factor in _FACTORS
    ]
    factor = _FACTORS[np.argmin(losses)]
    networks = tempered(members.networks, factor)
    odds = (np.exp(factor * own) for own in (every, fair))
    return Members(networks, *(own / own.sum(axis=1, keepdims=True) for own in odds))
