"""The regressor."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from .._models._network import Network
from .._support import _arrays
from .._support._arrays import Array
from . import _inputs
from ._calls import Call, Given
from ._parameters import Check, one_of
from ._perceptron import Perceptron
from ._rows import Rows

_OUTPUTS = {"squared_error": "identity", "poisson": "exp"}


@dataclasses.dataclass(eq=False, repr=False)
class MLPRegressor(RegressorMixin, Perceptron):  # type: ignore[misc]
    """A multi-layer perceptron that stands in for `sklearn.neural_network.MLPRegressor`.

    It has the same parameters, defaults, attributes and methods. From the same `random_state` it
    draws the same initial weights and batches. These are added.

    Parameters
    ----------
    dropout, mask_per, box, max_norm, pretrain, device
        As for `MLPClassifier`.
    standardize : bool
        Give each column of X, and under the squared error of y, a mean of 0 and a standard
        deviation of 1 as it is read. Predictions stay in your units, and losses are in these.

    Attributes
    ----------
    network_ : rsgcore.Network
    """

    loss: str = "squared_error"
    hidden_layer_sizes: int | Sequence[int] = (100,)
    activation: str = "relu"

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "MLPRegressor":
        """Make one epoch over these rows."""
        self._fit(Call((X, y, sample_weight), partial=True))
        return self

    def predict(self, X: Any) -> Array:
        """An array of (n_samples,) for one output, and else of (n_samples, n_outputs)."""
        outputs = self._values(self._current(), X)
        return outputs[:, 0] if self.n_outputs_ == 1 else outputs

    def _checks(self) -> dict[str, Check]:
        return super()._checks() | {"loss": one_of(*_OUTPUTS)}

    def _rows(self, given: Given, first: bool, call: Call | None) -> Rows:
        x, y = _inputs.labelled(self, given[0], given[1], first, numeric=True)
        y = _arrays.reals("y", y).reshape(len(y), -1)
        if not first and y.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {y.shape[1]} columns, but the network has {self.n_outputs_}")
        if self.loss == "poisson" and len(wrong := np.argwhere(y < 0)):
            row, column = wrong[0]
            raise ValueError(
                f'y has {y[row, column]} at row {row}, column {column}: loss="poisson" needs 0 or '
                "more"
            )
        return Rows(x, y, _inputs.weights(given[2], len(y)))

    def _output(self, rows: Rows) -> tuple[int, str]:
        return rows.y.shape[1], _OUTPUTS[self.loss]

    def _continued(self) -> Network:
        if _OUTPUTS[self.loss] != self.out_activation_:
            raise ValueError(f'loss is "{self.loss}", but the weights were fitted under the other')
        return super()._continued()

    def _outputs_in_mean(self) -> int:
        return self.n_outputs_ if self.loss == "squared_error" else 1

    def _score_rows(self, rows: Rows, predict: Callable[[Array], Array]) -> float:
        return float(r2_score(rows.y, rows.mapped(predict), sample_weight=rows.weight))
