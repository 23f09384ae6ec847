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
    slopes = {layer: layers.slope(seen, layer) for layer in range(1, top + 1)}
    chains = []
    for probe in probes:
        tangents, sums = [masked(probe, masks[0])], []
        for layer in range(top):
            moved = up(tangents[-1], layers.weights[layer], masks[layer])
            sums.append(masked(moved, masks[layer + 1]))
            tangents.append(sums[-1] * slopes[layer + 1])
        chains.append((tangents, sums))
    norms = np.sqrt(sum(np.square(tangents[top]).sum(axis=1) for tangents, _ in chains) + _EPSILON)

    extra = Extra()
    for tangents, sums in chains:
        errors = (strengths / norms)[:, None] * tangents[top]
        for layer in reversed(range(top)):
            second = layers.activation.second_derivative(
                seen.sums[layer + 1], seen.values[layer + 1]
            )
            extra.errors[layer + 1] = extra.errors.get(layer + 1, 0) + errors * sums[layer] * second
            errors = errors * slopes[layer + 1]
            extra.weights[layer] = extra.weights.get(layer, 0) + outer(
                errors, tangents[layer], masks[layer]
            )
            errors = down(errors, layers.weights[layer], masks[layer])
    return extra
