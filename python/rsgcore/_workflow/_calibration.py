"""Probabilities that mean what they say.

The method is the temperature of Guo, Pleiss, Sun and Weinberger, *On calibration of modern neural
networks*. As in Platt's, the targets stop short of certainty by about one row.
"""

import numpy as np

from ._members import Members
from ._problem import Problem
from ._scores import LEAST_PROBABILITY

_FACTORS = 2.0 ** (np.arange(-24, 17) / 16)
_MOST_CELLS = 200_000


def calibrated(members: Members, problem: Problem) -> Members:
    """With their logits times the factor that suits the held-out rows best.

    It is folded into the last layer, so that every reader of the file gets it.
    """
    if not problem.classes:
        return members
    every, fair = (
        np.log(np.maximum(p, LEAST_PROBABILITY)) for p in (members.held_out, members.fair)
    )
    some = slice(None, None, -(-every.size // _MOST_CELLS))
    logits, weights = every[some], problem.weights(some)
    own, doubt = logits[np.arange(len(logits)), problem.y[some]], 1 / (len(logits) + 2)
    aimed = (1 - doubt) * own + doubt * logits.mean(axis=1)
    losses = [
        np.sum(weights * (np.log(np.exp(factor * logits).sum(axis=1)) - factor * aimed))
        for factor in _FACTORS
    ]
    factor = _FACTORS[np.argmin(losses)]
    networks = [
        net.replace(
            weights=[*net.weights[:-1], factor * net.weights[-1]],
            biases=[*net.biases[:-1], factor * net.biases[-1]],
        )
        for net in members.networks
    ]
    odds = (np.exp(factor * own) for own in (every, fair))
    return Members(networks, *(own / own.sum(axis=1, keepdims=True) for own in odds))
