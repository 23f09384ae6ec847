"""scikit-learn's names for ours, and import from it."""

from typing import Any

from .._network import Network

ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}
OUTPUTS: dict[str, dict[str, Any]] = {
    "identity": {"output": "linear"},
    "logistic": {"output": "sigmoid", "loss": "log"},
    "softmax": {"output": "softmax"},
    "exp": {"output": "exp"},
}
METADATA = {"labels": "classes_", "columns": "feature_names_in_"}


def imported(mlp: Any) -> Network:
    if not hasattr(mlp, "hidden_layer_sizes"):
        raise TypeError(f"mlp must be an MLPRegressor or MLPClassifier, not {type(mlp).__name__}")
    if not hasattr(mlp, "coefs_"):
        raise ValueError("mlp has not been fitted")
    if mlp.out_activation_ not in OUTPUTS:
        raise ValueError(f'mlp has the output "{mlp.out_activation_}", which rsgcore lacks')
    blank = Network(
        [len(mlp.coefs_[0]), *map(len, mlp.intercepts_)],
        activation=ACTIVATIONS[mlp.activation],
        dtype=mlp.coefs_[0].dtype,
        seed=0,
        metadata={key: getattr(mlp, name) for key, name in METADATA.items() if hasattr(mlp, name)},
        **OUTPUTS[mlp.out_activation_],
    )
    return blank.replace(weights=[matrix.T for matrix in mlp.coefs_], biases=mlp.intercepts_)
