"""What a fit does, for networks and autoencoders alike."""

import abc
import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._models._model import Model
from .._support import _arguments
from .._support._arrays import Array
from . import _inputs, _threads
from ._calls import Call, Given, Note, all_or_nothing
from ._descent import Descent, Method, Paused
from ._epochs import Epochs
from ._parameters import Parameters
from ._rows import Rows, values_after

# What a later call goes on from, beside the weights.
_CARRIED = ("_paused", "loss_curve_", "best_loss_", "validation_scores_", "best_validation_score_")


class Fitting(Parameters, abc.ABC):
    _network: Any
    _paused: Paused | None = None
    _stale_epochs: int
    n_iter_: int
    t_: int
    loss_: float
    loss_curve_: list[float]
    best_loss_: Any
    validation_scores_: Any
    best_validation_score_: Any

    @abc.abstractmethod
    def _rows(self, given: Given, first: bool, call: Call | None) -> Rows:
        """Checked and encoded. The `first` set the columns and the classes. Those to validate on
        have no `call`."""

    @abc.abstractmethod
    def _initial(self, rows: Rows, random: np.random.RandomState) -> Any: ...

    @abc.abstractmethod
    def _continued(self) -> Any:
        """The fitted network, under the parameters as they are now."""

    @abc.abstractmethod
    def _score_rows(self, rows: Rows, predict: Callable[[Array], Array]) -> float: ...

    def _strata(self, rows: Rows) -> Array | None:
        return None

    def _outputs_in_mean(self) -> int:
        """What the reported loss, a sum over outputs, is divided by."""
        return 1

    def _adopt(self, net: Any) -> None:
        self._network = net

    def _has_weights(self) -> bool:
        return "_network" in vars(self)

    def _current(self) -> Any:
        if not self._has_weights():
            check_is_fitted(self, "_network")
        return self._network

    def _values(self, net: Model, x: object, layers: int | None = None) -> Array:
        table = _inputs.table(self, x)
        with _threads.shared() as share:
            compute = functools.partial(values_after, net, layers or len(net.biases), share())
            values = Rows(table).mapped(compute)
        return values.astype(np.result_type(values, table.dtype), copy=False)

    def _fit(self, call: Call) -> None:
        self._check_parameters()
        call.check(self._watches())
        first = not ((self.warm_start or call.partial) and self._has_weights())
        with all_or_nothing(self), _threads.shared() as share:
            rows = self._rows(call.training, first, call)
            random = check_random_state(self.random_state)
            if first:
                for name in _CARRIED:
                    self.__dict__.pop(name, None)
                net, self.t_ = self._initial(rows, random), 0
            elif (net := self._continued()).x_scale is None and self.standardize:
                raise ValueError("standardize cannot be turned on for weights that are fitted")
            elif net.x_scale is not None and not self.standardize:
                raise ValueError("standardize cannot be turned off for weights that are fitted")
            rows, watched = self._split(rows, call, random)
            net = self._prepared(net, rows, first, call, random, share)
            notes = self._solve(net, rows, watched, call, random, share)
        for note in notes:
            if isinstance(note, KeyboardInterrupt):
                raise note
            warnings.warn(note, stacklevel=3)

    def _watches(self) -> bool:
        return self.early_stopping and self.solver != "lbfgs"

    def _split(
        self, rows: Rows, call: Call, random: np.random.RandomState
    ) -> tuple[Rows, Rows | None]:
        """The rows to train on, and those to watch. Rows of no weight take no part in a split."""
        if not self._watches():
            return rows, None
        if call.validation[0] is not None:
            with _arguments.blaming("X_val and what goes with it"):
                watched = self._rows(call.validation, False, None).counted()
        else:
            rows = rows.counted()
            with _arguments.blaming("validation_fraction"):
                parts = train_test_split(
                    np.arange(len(rows)),
                    test_size=self.validation_fraction,
                    random_state=random,
                    stratify=self._strata(rows),
                )
            rows, watched = map(rows.subset, parts)
        if len(watched) < 2:
            raise ValueError(
                "The validation set is too small: it needs two rows, from X_val or from a larger "
                "validation_fraction"
            )
        return rows, watched

    def _prepared(
        self,
        net: Any,
        rows: Rows,
        first: bool,
        call: Call,
        random: np.random.RandomState,
        share: _threads.Share,
    ) -> Any:
        return _inputs.standardized(net, rows, rows) if first and self.standardize else net

    def _solve(
        self,
        net: Any,
        rows: Rows,
        watched: Rows | None,
        call: Call,
        random: np.random.RandomState,
        share: _threads.Share,
    ) -> list[Note]:
        notes: list[Note] = []
        if not isinstance(self.batch_size, str) and self.batch_size > len(rows):
            message = (
                f"Got `batch_size` {self.batch_size}, so it is clipped to the {len(rows)} rows"
            )
            notes.append(UserWarning(message))
        # Without dropout nothing is drawn here, so that the batches are scikit-learn's.
        seed = int(random.randint(2**62, dtype=np.int64)) + self.t_ if np.min(net.keep) < 1 else 0
        paused = self._paused if call.partial else None
        descent = Descent(
            net,
            paused.method if paused else Method.of(self, self.solver),
            self.alpha,
            share,
            paused.state if paused else None,
            batch_size=self._batch_rows(len(rows)),
            seed=seed,
            device=self.device,
        )
        epochs = Epochs(self, descent, watched)
        notes += epochs.run(rows, random, call.partial)
        self._paused = descent.paused()
        self._adopt(epochs.best or self._paused.network)
        return notes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
