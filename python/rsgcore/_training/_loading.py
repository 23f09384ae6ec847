"""From the core's reader to networks, autoencoders and trainers' states."""

import dataclasses
import json
import os
from collections.abc import Callable
from typing import IO, Any

from .. import _core, optimizers, schedules
from .._files._saving import Path, checked_path
from .._models._autoencoder import Autoencoder
from .._models._ensemble import Ensemble
from .._models._model import around
from .._models._network import Network
from .._support import _arguments
from .._support._errors import FileFormatError
from ._base_trainer import Options

Source = Path | bytes | bytearray | memoryview | IO[bytes]


@dataclasses.dataclass(frozen=True)
class Contents:
    model: Any  # a network, an autoencoder or an ensemble
    options: Options | None  # if it is a trainer's
    state: _core.TrainerState
    run: dict[str, Any] | None  # if it is a checkpoint's


def read(source: Source) -> Contents:
    if hasattr(source, "read"):
        source = _arguments.instance("what a file gives", source.read(), bytes, "bytes")
    if isinstance(source, bytes | bytearray | memoryview):
        opened = _core.decode(bytes(source))
    else:
        path = checked_path("source", source, "a path, bytes or a binary file")
        opened = _core.load(os.fsencode(path))
    text, network, state = opened
    description = json.loads(text)
    if isinstance(network, list):
        members = list(map(model_around, network))
        return Contents(Ensemble(members, metadata=description), None, state, None)
    options = options_from(description["trainer"]) if "trainer" in description else None
    return Contents(model_around(network), options, state, description["run"])


def model_around(core: _core.Network) -> Any:
    kind = json.loads(core.architecture.describe())["kind"]
    return around(Autoencoder if kind == "autoencoder" else Network, core)


# By their names in a file, each from the rest of its entries.
_Makers = dict[str, Callable[..., object]]
_SCHEDULES: _Makers = {
    "power": schedules.Power,
    "cosine": schedules.Cosine,
    "warmup_cosine": schedules.Cosine,
}
_OPTIMIZERS: _Makers = {
    "sgd": lambda **_: optimizers.SGD(),
    "momentum": lambda beta1, **_: optimizers.Momentum(beta1),
    "nesterov": lambda beta1, **_: optimizers.Momentum(beta1, nesterov=True),
    "adam": optimizers.Adam,
    "adamw": optimizers.AdamW,
}


def options_from(saved: dict[str, Any]) -> Options:
    for option, makers in {"schedule": _SCHEDULES, "optimizer": _OPTIMIZERS}.items():
        if (entries := saved[option]) is not None:
            if (name := entries.pop("name")) not in makers:
                raise FileFormatError(f"cannot load a trainer with the unknown {option} {name}")
            saved[option] = makers[name](**entries)
    return Options.checked(**saved)
