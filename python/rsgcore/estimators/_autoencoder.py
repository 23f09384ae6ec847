"""The denoising autoencoder, as a transformer."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array

from .._files._sklearn import ACTIVATIONS, metadata_of
from .._models._autoencoder import Autoencoder
from .._models._network import Network
from .._support import _arguments
from .._support._arrays import Array
from . import _inputs, _parameters, _threads
from ._calls import Call, Given
from ._fitting import Fitting
from ._parameters import Check, one_of
from ._rows import Rows, values_after


@dataclasses.dataclass(eq=False, repr=False)
class DenoisingAutoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Fitting):  # type: ignore[misc]
    """Learns codes from which rows can be restored after some of their inputs were dropped.

    It is `rsgcore.Autoencoder`, whose decoder has the encoder's weights. Its loss is half a row's
    squared error. It has `MLPRegressor`'s parameters of training, with the solvers "adam" and
    "sgd", and its `box`, `max_norm`, `standardize` and `device`.

    Parameters
    ----------
    n_components : int
        The number of units in the code.
    activation : str
        Of the code. It takes the names that `MLPRegressor` takes.
    output : {"identity", "logistic"}
        The decoder's activation. "logistic" needs inputs in [0, 1].
    dropout : float
        The probability of dropping an input, drawn for each row.

    Attributes
    ----------
    network_ : rsgcore.Autoencoder
    components_ : array of shape (n_components, n_features)
        Its weights, read-only.
    """

    n_components: int = 100
    activation: str = "relu"
    output: str = dataclasses.field(default="identity", kw_only=True)
    dropout: float = dataclasses.field(default=0.3, kw_only=True)

    @property
    def network_(self) -> Autoencoder:
        net: Autoencoder = self._current()
        return net

    @property
    def components_(self) -> Array:
        return self.network_.weights[0]

    @property
    def _n_features_out(self) -> int:
        return self.network_.hidden

    def fit(self, X: Any, y: Any = None, *, X_val: Any = None) -> "DenoisingAutoencoder":
        """Train on these rows, as `MLPRegressor.fit` does. `y` is there for pipelines."""
        self._fit(Call((X, None, None), (X_val, None, None)))
        return self

    def partial_fit(self, X: Any, y: Any = None) -> "DenoisingAutoencoder":
        """Make one epoch over these rows."""
        self._fit(Call((X, None, None), partial=True))
        return self

    def transform(self, X: Any) -> Array:
        """The codes, of shape (n_samples, n_components). Nothing is dropped."""
        return self._values(self._current(), X, 1)

    def inverse_transform(self, X: Any) -> Array:
        """The rows that these codes stand for."""
        net, codes = self.network_, check_array(X, dtype=(np.float64, np.float32), input_name="X")
        blank = Network([net.hidden, net.visible], output=net.output, dtype=net.dtype, seed=0)
        decoder = blank.replace(
            weights=[net.weights[0].T],
            biases=net.biases[1:],
            y_shift=net.x_shift,
            y_scale=net.x_scale,
        )
        with _threads.shared() as share:
            rows = values_after(decoder, 1, share(), codes)
        return rows.astype(np.result_type(rows, codes), copy=False)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of restoring these rows, with nothing dropped."""
        net, rows = self.network_, Rows(_inputs.table(self, X))
        with _threads.shared() as share:
            return self._score_rows(rows, functools.partial(values_after, net, 2, share()))

    def _checks(self) -> dict[str, Check]:
        return super()._checks() | {
            "n_components": _arguments.at_least_one,
            "solver": one_of("sgd", "adam"),
            "output": one_of("identity", "logistic"),
            "dropout": _parameters.share,
        }

    def _rows(self, given: Given, first: bool, call: Call | None) -> Rows:
        x = _inputs.table(self, given[0], first)
        if self.output == "logistic" and (self.standardize or x.min() < 0 or x.max() > 1):
            raise ValueError(
                'output="logistic" needs X in [0, 1] and no standardize: use "identity"'
            )
        return Rows(x)

    def _model_options(self) -> dict[str, Any]:
        return {
            "activation": ACTIVATIONS[self.activation],
            "output": ACTIVATIONS[self.output],
            "keep": 1 - self.dropout,
            "box": self.box,
            "max_norm": self.max_norm,
        }

    def _initial(self, rows: Rows, random: np.random.RandomState) -> Autoencoder:
        seed = int(random.randint(2**63, dtype=np.int64))
        options: dict[str, Any] = self._model_options() | {"metadata": metadata_of(self)}
        return Autoencoder(rows.width, self.n_components, dtype=rows.x.dtype, seed=seed, **options)

    def _continued(self) -> Autoencoder:
        net = self.network_
        if self.n_components != net.hidden:
            raise ValueError(
                f"n_components is {self.n_components}, but the weights to go on from have "
                f"{net.hidden}"
            )
        return net.replace(project=True, **self._model_options())

    def _score_rows(self, rows: Rows, predict: Callable[[Array], Array]) -> float:
        def errors(x: Array) -> Array:
            means: Array = np.square(predict(x) - x, dtype=np.float64).mean(axis=1)
            return means

        return -float(rows.mapped(errors, in_blocks=True).mean())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
