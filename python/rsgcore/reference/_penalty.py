"""The gradient of the Jacobian penalty."""

from collections.abc import Sequence

import numpy as np

from .._support._arrays import Array
from ._layers import Extra, Forward, Layers, down, masked, outer, up

_EPSILON = 1e-12


def differentiate(
    layers: Layers, seen: Forward, probes: Sequence[Array], strengths: Array
) -> Extra:
    """For the sum over rows of strength * sqrt(the sum over probes v of |J v|^2, + epsilon)."""
    top, masks = len(layers.weights) - 1, seen.masks
    slopes = [layers.slope(values) for values in seen.values]
    chains = []
    for probe in probes:
        tangents = [masked(probe, masks[0])]
        for layer in range(top):
            moved = up(tangents[-1], layers.weights[layer], masks[layer])
            tangents.append(masked(moved * slopes[layer + 1], masks[layer + 1]))
        chains.append(tangents)
    norms = np.sqrt(sum(np.square(tangents[top]).sum(axis=1) for tangents in chains) + _EPSILON)

    extra = Extra()
    for tangents in chains:
        errors = (strengths / norms)[:, None] * tangents[top]
        for layer in reversed(range(top)):
            bent = errors * tangents[layer + 1] * layers.bend(seen.values[layer + 1])
            extra.errors[layer + 1] = extra.errors.get(layer + 1, 0) + bent
            errors = errors * slopes[layer + 1]
            extra.weights[layer] = extra.weights.get(layer, 0) + outer(
                errors, tangents[layer], masks[layer]
            )
            errors = down(errors, layers.weights[layer], masks[layer])
    return extra
