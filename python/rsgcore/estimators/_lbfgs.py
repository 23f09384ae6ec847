"""SciPy's L-BFGS-B on the core's gradient."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

from .. import _arrays, _workers
from .._arrays import Array
from .._base_trainer import Options
from .._network import Network
from .._trainer import Trainer
from ._descent import gain
from ._rows import Rows
from ._threads import Share

if TYPE_CHECKING:
    from ._perceptron import Perceptron


@dataclasses.dataclass(frozen=True)
class Result:
    network: Network
    loss: float
    iterations: int
    warnings: list[Warning]


def _mass(weight: Array | None, rows: int) -> float:
    return rows if weight is None else float(weight.sum())


class _Objective:
    """In float64 whatever the network's type: rounding in float32 would stall the line search."""

    def __init__(self, owner: "Perceptron", net: Network, rows: Rows, share: Share) -> None:
        self._free = net.replace(dtype="float64", box=None)
        self._rows, self._share, self._threads = rows, share, 0
        self._options = Options.checked(learning_rate=1, batch_size=1, seed=0, device=owner.device)
        self._order, self._mass = np.arange(len(rows)), _mass(rows.weight, len(rows))
        self._decay, self._outputs = owner.alpha / self._mass, owner._outputs_in_mean()
        self._ends = np.cumsum([part.size for part in net.weights + net.biases])
        self._weights = sum(part.size for part in net.weights)
        self._highest = -math.inf

    def unpacked(self, point: Array) -> tuple[list[Array], list[Array]]:
        parts, shapes = np.split(point, self._ends[:-1]), [w.shape for w in self._free.weights]
        weights = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
        return weights, parts[len(shapes) :]

    def __call__(self, point: Array) -> tuple[float, Array]:
        if (threads := self._share()) != self._threads:
            self._trainer = Trainer._resumed(self._free, self._options, None, threads)._core
            self._threads = threads
        self._trainer.set_parameters(*self.unpacked(point))
        loss, slope = 0.0, np.zeros_like(point)
        for data, _ in self._rows.pieces(self._order):
            try:
                part, slopes = self._trainer.projected_gradient(
                    data._core, 0, _workers.signal_poll()
                )
            except ValueError:
                if self._highest == -math.inf:
                    raise
                # A trial step overflowed. The search backs off from a plateau, but not from inf.
                return 2 * self._highest + 1, np.zeros_like(point)
            mass = self._mass if self._rows.in_place else _mass(data._weight, len(data))
            factor = mass / (self._mass * gain(self._free))
            loss += factor * part / self._outputs
            slope += factor * _arrays.flattened(*slopes)
        weights = point[: self._weights]
        slope[: self._weights] += self._decay * weights
        loss += self._decay * float(np.square(weights).sum()) / 2
        self._highest = max(self._highest, loss)
        return loss, slope


def _bounds(net: Network) -> Any:
    if not any(net.box):
        return None
    limits = [limit or math.inf for limit in (*net.box, *[None] * len(net.biases))]
    each = np.repeat(limits, [part.size for part in net.weights + net.biases])
    return optimize.Bounds(-each, each)


def check(net: Network) -> None:
    if min(net.keep) < 1 or any(net.max_norm):
        name = "max_norm" if any(net.max_norm) else "dropout"
        raise ValueError(f'solver="lbfgs" does not take {name}: use "adam" or "sgd"')


def minimize(owner: "Perceptron", net: Network, rows: Rows, share: Share) -> Result:
    objective = _Objective(owner, net, rows, share)
    found = optimize.minimize(
        objective,
        _arrays.flattened(net.weights, net.biases).astype(np.float64),
        method="L-BFGS-B",
        jac=True,
        bounds=_bounds(net),
        options={"maxiter": owner.max_iter, "maxfun": owner.max_fun, "gtol": owner.tol},
    )
    weights, biases = objective.unpacked(found.x)
    iterations = min(int(found.nit), owner.max_iter)
    message = (
        f"lbfgs failed to converge after {iterations} iteration(s): {found.message}. "
        "Raise max_iter or max_fun, or scale the data, as standardize=True does"
    )
    return Result(
        net.replace(dtype="float64", weights=weights, biases=biases, project=True),
        float(found.fun),
        iterations,
        [ConvergenceWarning(message)] if found.status else [],
    )
