"""`rsgcore.fit` for scikit-learn."""

import numbers
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from .._support._arrays import Array, refuse_hidden
from .._tables import cells
from .._workflow._fit import fit
from .._workflow._table_model import TableModel
from . import _inputs, _threads


class _TableEstimator(BaseEstimator):  # type: ignore[misc]
    model_: TableModel

    def __init__(
        self,
        *,
        effort: float = 1,
        groups: str | bool | None = None,
        time: str | bool | None = None,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.effort, self.groups, self.time = effort, groups, time
        self.device, self.random_state = device, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = isinstance(self, RegressorMixin)
        return tags

    def _table(self, x: Any, reset: bool = False) -> Any:
        """A frame may hold text and dates, and an array holds numbers."""
        refuse_hidden("X", x)
        if not reset:
            check_is_fitted(self)
        if hasattr(x, "columns"):
            return validate_data(self, x, reset=reset, skip_check_array=True)
        kinds = (np.float64, np.float32)
        return validate_data(self, x, reset=reset, dtype=kinds, ensure_all_finite="allow-nan")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """`groups` has a value for each row, in place of the parameter of that name."""
        # Nothing is set on this one until all has gone well.
        twin, classifies = clone(self), isinstance(self, ClassifierMixin)
        refuse_hidden("y", y)
        y = validate_data(twin, y=y, multi_output=not classifies, y_numeric=not classifies)
        table = twin._table(X, reset=True)
        check_consistent_length(table, y)
        if classifies:
            check_classification_targets(y)
            twin.classes_, y = np.unique(y, return_inverse=True)
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        with _threads.shared() as share:
            twin.model_ = fit(
                table,
                y,
                task="classification" if classifies else "regression",
                groups=self.groups if groups is None else groups,
                time=self.time,
                sample_weight=_inputs.weights(sample_weight, len(y)),
                effort=self.effort,
                seed=int(seed),
                threads=share(),
                device=self.device,
                progress=False,
            )
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({name: own for name, own in vars(twin).items() if name.endswith("_")})
        return self

    @property
    def feature_importances_(self) -> Array:
        """`TableModel.importance`, in the order of the columns. One that was left out has 0."""
        check_is_fitted(self)
        found = self.model_.importance()
        names = getattr(self, "feature_names_in_", range(1, self.n_features_in_ + 1))
        return np.array([found.get(cells.clean(str(name)), 0.0) for name in names])


class TableClassifier(ClassifierMixin, _TableEstimator):  # type: ignore[misc]
    """`rsgcore.fit` for classes. The parameters are its own, and `random_state` gives its seed.

    Attributes
    ----------
    model_ : rsgcore.TableModel
        With the held-out score and the notes. Its labels are positions in `classes_`.
    classes_ : array
    """

    classes_: Array

    def predict_proba(self, X: Any) -> Array:
        table = self._table(X)
        known = self.model_.predict_proba(table)
        found = np.zeros((len(known), len(self.classes_)))  # a class may have had no weight
        found[:, self.model_.labels] = known / known.sum(axis=1, keepdims=True)
        return found

    def predict(self, X: Any) -> Array:
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])


class TableRegressor(RegressorMixin, _TableEstimator):  # type: ignore[misc]
    """`rsgcore.fit` for values. The parameters are its own, and `random_state` gives its seed.

    Attributes
    ----------
    model_ : rsgcore.TableModel
        With the held-out score and the notes.
    """

    def predict(self, X: Any) -> Array:
        table = self._table(X)
        return self.model_.predict(table)

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """The low and the high ends. See `TableModel.interval`."""
        table = self._table(X)
        return self.model_.interval(table, level)
