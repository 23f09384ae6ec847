"""SciPy's L-BFGS-B on the core's gradient."""

import dataclasses
import math
from typing import Any

import numpy as np
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

from .._models._network import Network
from .._support import _arrays, _workers
from .._support._arrays import Array
from .._support._errors import Overflow
from .._training._base_trainer import Options
from .._training._trainer import Trainer
from ._calls import Diverged, Note
from ._descent import gain
from ._rows import Rows
from ._threads import Share

# SciPy stops at the first iteration that gains less than its `ftol`. With columns of unlike sizes
# that happens far from the minimum, so here a stall counts only if the next iterations confirm it.
_FTOL = 1e7 * np.finfo(np.float64).eps
_CONFIRMING_ITERATIONS = 10
_REAL_GAIN = 1e-3  # of the loss


@dataclasses.dataclass(frozen=True)
class Result:
    network: Network
    loss: float
    iterations: int
    notes: list[Note]


@dataclasses.dataclass(frozen=True)
class _Iterate:
    point: Array
    loss: float
    number: int


class _Stalled(Exception):
    pass


class _Objective:
    """In float64 whatever the network's type: rounding in float32 would stall the line search."""

    def __init__(self, owner: Any, net: Network, rows: Rows, share: Share) -> None:
        self._free = net.replace(dtype="float64", box=None)
        self._rows, self._share, self._threads = rows, share, 0
        self._options = Options.checked(learning_rate=1, batch_size=1, seed=0, device=owner.device)
        self._order = np.arange(len(rows))
        self._decay, self._outputs = owner.alpha / rows.mass, owner._outputs_in_mean()
        self._ends = np.cumsum([part.size for part in net.weights + net.biases])
        self._weights = sum(part.size for part in net.weights)

    def unpacked(self, point: Array) -> tuple[list[Array], list[Array]]:
        parts, shapes = np.split(point, self._ends[:-1]), [w.shape for w in self._free.weights]
        weights = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
        return weights, parts[len(shapes) :]

    def __call__(self, point: Array) -> tuple[float, Array]:
        if not np.isfinite(point).all():
            raise Overflow("the step overflowed")
        if (threads := self._share()) != self._threads:
            self._trainer = Trainer._resumed(self._free, self._options, None, threads)._core
            self._threads = threads
        self._trainer.set_parameters((*self.unpacked(point), []))
        loss, slope = 0.0, np.zeros_like(point)
        for data, _ in self._rows.pieces(self._order):
            part, slopes = self._trainer.projected_gradient(data._core, 0, _workers.signal_poll())
            factor = self._rows.mass_of(data) / (self._rows.mass * gain(self._free))
            loss += factor * part / self._outputs
            slope += factor * _arrays.flattened(*slopes[:2])
        weights = point[: self._weights]
        slope[: self._weights] += self._decay * weights
        return loss + self._decay * float(np.square(weights).sum()) / 2, slope


class _Search:
    """What SciPy calls: `trial` at each point that it tries, and `accept` at each that it takes."""

    def __init__(self, objective: _Objective, start: Array) -> None:
        try:
            self._tried = start, objective(start)
        except Overflow:
            message = "The initial loss overflowed: scale the data, as standardize=True does"
            raise Diverged(message, 1) from None
        self._objective = objective
        self.latest = _Iterate(start, self._tried[1][0], 0)
        self.stall: _Iterate | None = None

    def trial(self, point: Array) -> tuple[float, Array]:
        if not np.array_equal(point, self._tried[0]):
            try:
                self._tried = point.copy(), self._objective(point)
            except Overflow:  # The line search backs off from a plateau, but not from infinity.
                return 2 * self.latest.loss + 1, np.zeros_like(point)
        return self._tried[1]

    def accept(self, point: Array) -> None:
        before, loss = self.latest, self.trial(point)[0]
        self.latest = _Iterate(point.copy(), loss, before.number + 1)
        if self.stall and loss < (1 - _REAL_GAIN) * self.stall.loss:
            self.stall = None
        if not self.stall and before.loss - loss <= _FTOL * max(before.loss, 1):
            self.stall = self.latest
        if self.stall and self.latest.number == self.stall.number + _CONFIRMING_ITERATIONS:
            raise _Stalled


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


def minimize(owner: Any, net: Network, rows: Rows, share: Share) -> Result:
    objective = _Objective(owner, net, rows, share)
    search = _Search(objective, _arrays.flattened(net.weights, net.biases).astype(np.float64))
    limits = {"maxiter": owner.max_iter, "maxfun": owner.max_fun, "gtol": owner.tol, "ftol": 0}
    notes: list[Note] = []
    try:
        found = optimize.minimize(
            search.trial,
            search.latest.point,
            method="L-BFGS-B",
            jac=True,
            bounds=_bounds(net),
            callback=search.accept,
            options=limits,
        )
        if found.status and not search.stall:
            message = (
                f"lbfgs failed to converge after {found.nit} iteration(s): {found.message}. "
                "Raise max_iter or max_fun, or scale the data, as standardize=True does"
            )
            notes.append(ConvergenceWarning(message))
    except _Stalled:
        pass
    except KeyboardInterrupt as interruption:
        notes.append(interruption)
    end = search.stall or search.latest
    weights, biases = objective.unpacked(end.point)
    return Result(
        net.replace(
            dtype="float64", weights=weights, biases=biases, project=True, **_seen(net, rows)
        ),
        end.loss,
        end.number,
        notes,
    )


def _seen(net: Network, rows: Rows) -> dict[str, Any]:
    """The range of inputs that a trainer would have noted."""
    ends = [] if net.x_lowest is None else [net.x_lowest, net.x_highest]
    for data, _ in rows.pieces(np.arange(len(rows))):
        both = np.array([*ends, *data._core.range()])
        ends = [both.min(axis=0), both.max(axis=0)]
    return {"x_lowest": ends[0], "x_highest": ends[1]}
