"""Fast training of small and medium fully connected networks by randomized stochastic gradients.

The algorithm is that of Ithapu, Ravi and Singh, *On architectural choices in deep learning: From
network structure to gradient convergence and parameter estimation*. Docstrings cite its symbols,
equations and algorithms.
"""

from . import datasets, reference, schedules, stopping
from ._core import version as __version__
from ._dataset import Dataset
from ._errors import DivergenceError
from ._info import info
from ._network import Gradient, Network
from ._train import Run, train
from ._trainer import Trainer

__all__ = [
    "Dataset",
    "DivergenceError",
    "Gradient",
    "Network",
    "Run",
    "Trainer",
    "__version__",
    "datasets",
    "info",
    "reference",
    "schedules",
    "stopping",
    "train",
]

DivergenceError.__module__ = __name__  # tracebacks and pickles name it by its public home
