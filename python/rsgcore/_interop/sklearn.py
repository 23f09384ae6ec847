"""Import from scikit-learn."""

from typing import Any

from .._network import Network

_ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}
_OUTPUTS = {
    "identity": ("linear", None),
    "logistic": ("sigmoid", "log"),
    "softmax": ("softmax", None),
    "exp": ("exp", None),
}


def imported(mlp: Any) -> Network:
    if not hasattr(mlp, "hidden_layer_sizes"):
        raise TypeError(f"mlp must be an MLPRegressor or MLPClassifier, not {type(mlp).__name__}")
    if not hasattr(mlp, "coefs_"):
        raise ValueError("mlp has not been fitted")
    if mlp.out_activation_ not in _OUTPUTS:
        raise ValueError(f'mlp has the output "{mlp.out_activation_}", which rsgcore lacks')
    output, loss = _OUTPUTS[mlp.out_activation_]
    sources = {"labels": "classes_", "columns": "feature_names_in_"}
    blank = Network(
        [len(mlp.coefs_[0]), *map(len, mlp.intercepts_)],
        activation=_ACTIVATIONS[mlp.activation],
        output=output,
        loss=loss,
        dtype=mlp.coefs_[0].dtype,
        seed=0,
        metadata={key: getattr(mlp, name) for key, name in sources.items() if hasattr(mlp, name)},
    )
    return blank.replace(weights=[matrix.T for matrix in mlp.coefs_], biases=mlp.intercepts_)
