"""Functions of the Jacobian, and their gradients: the penalty, and the error of slopes."""

from collections.abc import Sequence

import numpy as np

from .._support._arrays import Array
from . import _formulas
from ._layers import Extra, Forward, Layers, Mask, down, masked, outer, up
from ._rows import Batch

_EPSILON = 1e-12


class _Tangents:
    """Along one direction: of the inputs of the first `top` layers, and of their sums."""

    def __init__(self, layers: Layers, seen: Forward, direction: Array, top: int) -> None:
        self._layers, self._seen, masks = layers, seen, seen.masks
        self.inputs = [masked(direction, masks[0])]
        self.sums: list[Array] = []
        for layer in range(top):
            self.sums.append(up(self.inputs[-1], layers.weights[layer], masks[layer]))
            if layer + 1 < len(masks):
                moved = self.sums[-1] * layers.slope(seen, layer + 1)
                self.inputs.append(masked(moved, masks[layer + 1]))

    def go_down(self, errors: Array, extra: Extra) -> None:
        """From the errors of the topmost tangents."""
        layers, seen = self._layers, self._seen
        for layer in reversed(range(len(self.sums))):
            if (above := layer + 1) < len(seen.masks):
                second = layers.activation.second_derivative(seen.sums[above], seen.values[above])
                extra.errors[above] = (
                    extra.errors.get(above, 0) + errors * self.sums[layer] * second
                )
                errors = errors * layers.slope(seen, above)
            gradient = outer(errors, self.inputs[layer], seen.masks[layer])
            extra.weights[layer] = extra.weights.get(layer, 0) + gradient
            errors = down(errors, layers.weights[layer], seen.masks[layer])


def add_penalty(
    layers: Layers, seen: Forward, probes: Sequence[Array], strengths: Array, extra: Extra
) -> None:
    """For the sum over rows of strength * sqrt(the sum over probes v of |J v|^2, + epsilon)."""
    chains = [_Tangents(layers, seen, probe, len(layers.weights) - 1) for probe in probes]
    norms = np.sqrt(sum(np.square(chain.inputs[-1]).sum(axis=1) for chain in chains) + _EPSILON)
    for chain in chains:
        chain.go_down((strengths / norms)[:, None] * chain.inputs[-1], extra)


def seed_loss(
    layers: Layers, batch: Batch, masks: Sequence[Mask], jacobian_weight: float = 1.0
) -> tuple[Forward, Array, Array, Extra]:
    """The forward pass, the summed loss, the logits' errors, and what any slopes add below."""
    seen, extra = layers.forward(batch.x, masks), Extra()
    loss, errors = layers.score(seen, batch.y, batch.shares, batch.skips_missing)
    if batch.slopes is None:
        return seen, loss, errors, extra
    shares, output = jacobian_weight * batch.shares, layers.output
    for column, axis in enumerate(np.eye(batch.x.shape[1], dtype=batch.x.dtype)):
        chain = _Tangents(layers, seen, np.broadcast_to(axis, batch.x.shape), len(masks))
        slopes = _formulas.through_output(output, seen.logits, chain.sums[-1])
        observed = batch.slopes[:, :, column]
        error = np.where(np.isnan(observed), 0, slopes - observed)
        loss = loss + shares @ np.square(error).sum(axis=1)
        u = 2 * shares[:, None] / len(shares) * error
        errors = errors + _formulas.output_curvature(output, seen.logits, u, chain.sums[-1])
        chain.go_down(_formulas.through_output(output, seen.logits, u), extra)
    return seen, loss, errors, extra


def loss_gradient(layers: Layers, batch: Batch, masks: Sequence[Mask]) -> tuple[float, list[Array]]:
    """The mean loss, and its derivative by `matrices + biases + learnt`."""
    seen, loss, errors, extra = seed_loss(layers, batch, masks)
    return float(loss) / len(batch.x), layers.gradient(seen, errors, extra)
