"""The loop over epochs: scikit-learn's schedules, stopping rules and records."""

import math
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._models._model import Model
from .._support._errors import Overflow
from . import _divergence
from ._calls import Note, overflowed
from ._descent import Descent
from ._rows import Rows

_LAST_ADAPTIVE_RATE, _ADAPTIVE_DIVISOR = 1e-6, 5


class Epochs:
    """Writes its records into the estimator's attributes, and goes on from those it finds there.

    Attributes
    ----------
    best : Model or None
        With rows to watch, the network that scored highest on them.
    """

    def __init__(self, owner: Any, descent: Descent[Any], watched: Rows | None) -> None:
        self._owner, self._descent, self._watched = owner, descent, watched
        self.best: Model | None = None if watched is None else descent.trainer.network
        records = owner.__dict__
        records.setdefault("loss_curve_", [])
        if "best_loss_" not in records or (owner.best_loss_ is None) == (watched is None):
            owner._stale_epochs = 0
            owner.best_loss_ = math.inf if watched is None else None
            owner.validation_scores_ = None if watched is None else []
            owner.best_validation_score_ = None if watched is None else -math.inf
        owner.n_iter_ = 0

    def run(self, rows: Rows, random: np.random.RandomState, once: bool) -> list[Note]:
        owner, order, peak = self._owner, np.arange(len(rows)), 0.0
        try:
            for _ in range(1 if once else owner.max_iter):
                if owner.shuffle:
                    random.shuffle(order)
                loss, penalty = self._descent.epoch(rows, order)
                peak = max(peak, loss)
                self._record(np.float64(loss / owner._outputs_in_mean() + penalty), len(rows))
                if stopped := self._stops():
                    break
            _divergence.check(
                self._descent,
                rows,
                owner._score_rows,
                best=self.best,
                first=owner.loss_curve_[0] * owner._outputs_in_mean(),
                peak=peak,
                stopped=stopped,
            )
        except Overflow:  # in a prediction, by weights that are still finite
            raise overflowed(self._descent.trainer.updates) from None
        except KeyboardInterrupt as interruption:
            return [interruption]
        message = (
            f"Stochastic Optimizer: Maximum iterations ({owner.max_iter}) reached before the "
            "stopping rule was met: raise max_iter or tol"
        )
        return [] if once or stopped else [ConvergenceWarning(message)]

    def _record(self, loss: float, rows: int) -> None:
        owner = self._owner
        owner.n_iter_ += 1
        owner.t_ += rows
        owner.loss_ = loss
        owner.loss_curve_.append(loss)
        if owner.verbose:
            print(f"Iteration {owner.n_iter_}, loss = {loss:.8f}")
        if self._watched is None:
            stale = loss > owner.best_loss_ - owner.tol
            owner.best_loss_ = min(owner.best_loss_, loss)
        else:
            with np.errstate(over="ignore", invalid="ignore"):  # a fit that blows up says so later
                score = owner._score_rows(self._watched, self._descent.trainer.predict)
            owner.validation_scores_.append(score)
            self._say(f"Validation score: {score:f}")
            stale = score < owner.best_validation_score_ + owner.tol
            if score > owner.best_validation_score_:
                self.best, owner.best_validation_score_ = self._descent.trainer.network, score
        owner._stale_epochs = owner._stale_epochs + 1 if stale else 0

    def _stops(self) -> bool:
        """Or else it sets the next epoch's rate."""
        owner, method = self._owner, self._descent.method
        if method.schedule == "invscaling":
            self._descent.set_rate(method.initial_rate * (owner.t_ + 1.0) ** -method.power_t)
        if owner._stale_epochs <= owner.n_iter_no_change:
            return False
        measure = "training loss" if self._watched is None else "validation score"
        cause = f"The {measure} has gained less than tol={owner.tol:g} {owner._stale_epochs} times"
        if method.schedule != "adaptive" or method.rate <= _LAST_ADAPTIVE_RATE:
            self._say(f"{cause} in a row. Stopping.")
            return True
        self._descent.set_rate(method.rate / _ADAPTIVE_DIVISOR)
        self._say(f"{cause} in a row. The rate is now {self._descent.method.rate:g}.")
        owner._stale_epochs = 0
        return False

    def _say(self, line: str) -> None:
        if self._owner.verbose:
            print(line)
