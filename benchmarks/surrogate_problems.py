"""Smooth functions to fit, in standard units."""

import dataclasses
from collections.abc import Callable

import numpy as np

import rsgcore as rsg
from workloads import Array

TEST_ROWS = 5000


def borehole(x: Array) -> Array:
    """Harper and Gupta's flow of water through a borehole."""
    radius, reach, upper, upper_head, lower, lower_head, length, conductivity = x
    log = np.log(reach / radius)
    resistance = log * (1 + upper / lower) + 2 * length * upper / (radius**2 * conductivity)
    return 2 * np.pi * upper * (upper_head - lower_head) / resistance


def circuit(x: Array) -> Array:
    """Ben-Ari and Steinberg's midpoint voltage of a push-pull circuit."""
    first, second, feedback, collector, other, gain = x
    load = gain * (other + 9)
    base = 12 * second / (first + second) + 0.74
    return (base * load + 11.35 * feedback + 0.74 * feedback * load / collector) / (load + feedback)


def lorenz(x: Array) -> Array:
    """Lorenz's 1963 system after 0.1 units of time, by the midpoint rule."""

    def velocity(a: Array, b: Array, c: Array) -> Array:
        return np.array([10 * (b - a), 28 * a - b - a * c, a * b - 8 * c / 3])

    for _ in range(20):
        x = x + velocity(*(x + velocity(*x) / 400)) / 200
    return x


def ripples(x: Array) -> Array:
    """Sixteen waves that each couple three inputs, which no small network fits closely."""
    return np.sin(2 * x * np.roll(x, 3, axis=0) + np.roll(x, 7, axis=0)).sum(axis=0)


BOXES = {
    borehole: (
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045],
    ),
    circuit: ([50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]),
    lorenz: ([-20, -25, 0], [20, 25, 50]),
    ripples: ([-1] * 16, [1] * 16),
}


@dataclasses.dataclass
class Problem:
    net: rsg.Network
    x: Array
    y: Array
    slopes: Array | None
    x_test: Array
    y_test: Array

    def error(self, net: rsg.Network) -> float:
        """The root mean square on the test rows, as a mean over the outputs."""
        return float(np.sqrt(np.square(net.predict(self.x_test) - self.y_test).mean(axis=0)).mean())


def sampled(
    function: Callable[[Array], Array],
    rows: int,
    width: int = 20,
    slopes: bool = False,
    noise: float = 0,
) -> Problem:
    def values(x: Array) -> Array:
        return np.atleast_2d(function(x.T)).T

    rng, (lowest, highest) = np.random.default_rng(0), BOXES[function]
    x = rng.uniform(lowest, highest, (rows + TEST_ROWS, len(lowest)))
    y, jacobian = values(x), None
    if slopes:  # by complex steps
        columns = [values(x[:rows] + 1e-20j * axis).imag * 1e20 for axis in np.diag(x.std(axis=0))]
        jacobian = np.dstack(columns) / y.std(axis=0)[:, None]
    x, y = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (x, y))
    widths = [x.shape[1], width, width, y.shape[1]]
    net = rsg.Network(widths, activation="tanh", output="linear", dtype="float64", seed=0)
    observed = y[:rows] + rng.normal(0, noise, y[:rows].shape)
    return Problem(net, x[:rows], observed, jacobian, x[rows:], y[rows:])


PROBLEMS: dict[str, Callable[[], Problem]] = {
    "borehole": lambda: sampled(borehole, 2000),
    "lorenz": lambda: sampled(lorenz, 2000),
    "circuit-slopes": lambda: sampled(circuit, 200, slopes=True),
    "circuit-noisy": lambda: sampled(circuit, 1000, noise=0.05),
    "borehole-large": lambda: sampled(borehole, 20_000, width=136),
    "ripples-large": lambda: sampled(ripples, 20_000, width=132),
}
