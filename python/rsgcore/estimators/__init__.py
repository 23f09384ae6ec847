"""Estimators for scikit-learn, which need ``pip install 'rsgcore[sklearn]'``.

`MLPClassifier` and `MLPRegressor` stand in for those of `sklearn.neural_network`.
`TableClassifier` and `TableRegressor` are `rsgcore.fit`.
"""

from .._support import _extras

if not hasattr(
    _extras.need("sklearn.utils.validation", "sklearn", "rsgcore.estimators"), "validate_data"
):
    raise ImportError(
        "rsgcore.estimators needs scikit-learn 1.6 or later: pip install 'rsgcore[sklearn]'",
        name="sklearn",
    )

from ._autoencoder import DenoisingAutoencoder
from ._classifier import MLPClassifier
from ._regressor import MLPRegressor
from ._table import TableClassifier, TableRegressor

__all__ = [
    "DenoisingAutoencoder",
    "MLPClassifier",
    "MLPRegressor",
    "TableClassifier",
    "TableRegressor",
]

# Pickles name these by their public home.
for _name in __all__:
    globals()[_name].__module__ = __name__
