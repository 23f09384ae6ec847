"""Fast training of small and medium fully connected networks by randomized stochastic gradients.

The algorithm is that of Ithapu, Ravi and Singh, *On architectural choices in deep learning: From
network structure to gradient convergence and parameter estimation*. Docstrings cite its symbols,
equations and algorithms. Max-norm, DropConnect and the Jacobian penalty follow Sharma, Jayadeva and
Soman, *Radius-margin bounds for deep neural networks*.
"""

from . import bounds, datasets, diagnostics, optimizers, reference, schedules, stopping
from ._autoencoder import Autoencoder
from ._core import version as __version__
from ._dataset import Dataset
from ._design import (
    Design,
    Prescription,
    Proposal,
    SiteComparison,
    Stage,
    compare_sites,
    design,
    propose_designs,
    train_site,
)
from ._errors import DeviceError, DivergenceError, FileFormatError
from ._history import History
from ._info import info
from ._loading import load
from ._many import Job, train_many
from ._model import Gradient
from ._network import Network
from ._pretrain import pretrain
from ._run import Run
from ._train import train
from ._trainer import Trainer

__all__ = [
    "Autoencoder",
    "Dataset",
    "Design",
    "DeviceError",
    "DivergenceError",
    "FileFormatError",
    "Gradient",
    "History",
    "Job",
    "Network",
    "Prescription",
    "Proposal",
    "Run",
    "SiteComparison",
    "Stage",
    "Trainer",
    "__version__",
    "bounds",
    "compare_sites",
    "datasets",
    "design",
    "diagnostics",
    "info",
    "load",
    "optimizers",
    "pretrain",
    "propose_designs",
    "reference",
    "schedules",
    "stopping",
    "train",
    "train_many",
    "train_site",
]

# Tracebacks and pickles name these by their public home.
DeviceError.__module__ = DivergenceError.__module__ = FileFormatError.__module__ = __name__
load.__module__ = __name__
