"""The private names that pickles of release 0.1.0 hold, and what each stands for now."""

import sys
import types

from ._models._autoencoder import Autoencoder
from ._models._dataset import Dataset
from ._models._gradient import Gradient
from ._models._model import Template, unpickled
from ._models._network import Network
from ._training._base_trainer import Options
from ._training._history import History, from_columns
from ._training._many import Job
from ._training._run import Run

_MODULES: dict[str, dict[str, object]] = {
    "_autoencoder": {"Autoencoder": Autoencoder},
    "_base_trainer": {"Options": Options},
    "_dataset": {"Dataset": Dataset},
    "_history": {"History": History, "from_columns": from_columns},
    "_loading": {"load_as": unpickled},
    "_many": {"Job": Job},
    "_model": {"Gradient": Gradient, "Template": Template},
    "_network": {"Network": Network},
    "_run": {"Run": Run},
}


def register() -> None:
    for name, members in _MODULES.items():
        module = sys.modules[f"rsgcore.{name}"] = types.ModuleType(f"rsgcore.{name}")
        vars(module).update(members)
