"""The parameters that all the estimators have, and their checks."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from sklearn.base import BaseEstimator

from .._files._sklearn import ACTIVATIONS
from .._support import _arguments

Limits = float | Sequence[float | None] | None
Check = Callable[[str, Any], object]


def share(name: str, value: object) -> float:
    if not 0 <= (real := _arguments.number(name, value)) < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {value}")
    return real


def one_of(*choices: str) -> Check:
    return lambda name, value: _arguments.choice(name, value, choices)


def flag_or_count(name: str, value: Any) -> None:
    try:
        _arguments.flag(name, value)
    except TypeError:
        _arguments.not_negative(name, _arguments.integer(name, value))


def _batch_size(name: str, value: object) -> None:
    if isinstance(value, str):
        _arguments.choice(f"{name}, if not a count,", value, ["auto"])
    else:
        _arguments.at_least_one(name, value)


def _momentum(name: str, value: object) -> None:
    if not 0 <= _arguments.number(name, value) <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {value}")


def _patience(name: str, value: object) -> None:
    if not (isinstance(value, float) and value == math.inf):
        _arguments.at_least_one(name, value)


# The core checks mask_per, box, max_norm and device, and scikit-learn random_state.
_CHECKS: dict[str, Check] = {
    "activation": one_of(*ACTIVATIONS),
    "solver": one_of("lbfgs", "sgd", "adam"),
    "alpha": _arguments.not_negative,
    "batch_size": _batch_size,
    "learning_rate": one_of("constant", "invscaling", "adaptive"),
    "learning_rate_init": _arguments.positive,
    "power_t": _arguments.not_negative,
    "max_iter": _arguments.at_least_one,
    "shuffle": _arguments.flag,
    "tol": _arguments.not_negative,
    "verbose": flag_or_count,
    "warm_start": _arguments.flag,
    "momentum": _momentum,
    "nesterovs_momentum": _arguments.flag,
    "early_stopping": _arguments.flag,
    "validation_fraction": share,
    "beta_1": share,
    "beta_2": share,
    "epsilon": _arguments.positive,
    "n_iter_no_change": _patience,
    "standardize": _arguments.flag,
}


class ParameterError(ValueError, TypeError):
    """Both, as scikit-learn's is, so that what catches that catches this."""


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Parameters(BaseEstimator):  # type: ignore[misc]
    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: Any = None
    tol: float = 0.0001
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    box: Limits = None
    max_norm: Limits = None
    standardize: bool = False
    device: str = "cpu"

    def _checks(self) -> dict[str, Check]:
        return _CHECKS

    def _check_parameters(self) -> None:
        try:
            for name, check in self._checks().items():
                check(name, getattr(self, name))
        except (TypeError, ValueError) as error:
            raise ParameterError(f"{type(self).__name__}: {error}") from None

    def _batch_rows(self, rows: int) -> int:
        return min(rows, 200 if isinstance(self.batch_size, str) else int(self.batch_size))
