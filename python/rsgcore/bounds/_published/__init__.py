"""The RSG paper's convergence results, as printed. None of them is a guarantee."""

from ._autoencoder import autoencoder, autoencoder_budget, autoencoder_step
from ._budget import Budget
from ._depth import break_even_depth
from ._equivalence import (
    Family,
    equivalent,
    equivalent_family,
    equivalent_scaling,
    equivalent_width,
)
from ._keep import balanced_keep, best_keep
from ._moments import Moments, data_moments
from ._multi_layer import multi_layer, multi_layer_budget, multi_layer_step
from ._single_layer import single_layer, single_layer_budget, single_layer_step

__all__ = [
    "Budget",
    "Family",
    "Moments",
    "autoencoder",
    "autoencoder_budget",
    "autoencoder_step",
    "balanced_keep",
    "best_keep",
    "break_even_depth",
    "data_moments",
    "equivalent",
    "equivalent_family",
    "equivalent_scaling",
    "equivalent_width",
    "multi_layer",
    "multi_layer_budget",
    "multi_layer_step",
    "single_layer",
    "single_layer_budget",
    "single_layer_step",
]
