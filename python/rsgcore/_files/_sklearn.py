"""scikit-learn's names for ours, and import from it."""

import contextlib
import warnings
from typing import Any

from .. import _core
from .._support import _metadata
from .._support._arrays import Array
from ._agreement import check_agreement
from ._folding import Model

_RENAMED = {"identity": "linear", "logistic": "sigmoid"}
ACTIVATIONS = _RENAMED | {name: name for name in _core.activations if name not in _RENAMED.values()}
OUTPUTS: dict[str, dict[str, Any]] = {
    "identity": {"output": "linear"},
    "logistic": {"output": "sigmoid", "loss": "log"},
    "softmax": {"output": "softmax"},
    "exp": {"output": "exp"},
}
_NAMES = {"labels": "classes_", "columns": "feature_names_in_"}


def is_multilabel(mlp: Any) -> bool:
    return getattr(mlp, "out_activation_", None) == "logistic" and mlp.n_outputs_ > 1


def metadata_of(estimator: Any) -> dict[str, Any]:
    """Labels that JSON cannot hold are left out."""
    metadata: dict[str, Any] = {"multilabel": True} if is_multilabel(estimator) else {}
    for key, attribute in _NAMES.items():
        with contextlib.suppress(AttributeError, TypeError):
            _metadata.encoded({key: getattr(estimator, attribute)})
            metadata[key] = getattr(estimator, attribute)
    return metadata


def imported(kind: Any, mlp: Any) -> Model:
    if not hasattr(mlp, "hidden_layer_sizes"):
        raise TypeError(f"mlp must be an MLPRegressor or MLPClassifier, not {type(mlp).__name__}")
    if not hasattr(mlp, "coefs_"):
        raise ValueError("mlp has not been fitted")
    if mlp.out_activation_ not in OUTPUTS:
        raise ValueError(f'mlp has the output "{mlp.out_activation_}", which rsgcore lacks')
    if isinstance(own := getattr(mlp, "network_", None), kind):
        return own  # one of rsgcore.estimators
    net = _from_coefficients(kind, mlp)
    predict = getattr(mlp, "predict_proba", mlp.predict)

    def outputs(row: Array) -> Array:
        values: Array = predict(row).ravel()[-net.widths[-1] :]
        return values

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of rows without names, and of overflows
        check_agreement("mlp", net, outputs)
    return net


def _from_coefficients(kind: Any, mlp: Any) -> Model:
    blank = kind(
        [len(mlp.coefs_[0]), *map(len, mlp.intercepts_)],
        activation=ACTIVATIONS[mlp.activation],
        dtype=mlp.coefs_[0].dtype,
        seed=0,
        metadata=metadata_of(mlp),
        **OUTPUTS[mlp.out_activation_],
    )
    return blank.replace(weights=[matrix.T for matrix in mlp.coefs_], biases=mlp.intercepts_)
