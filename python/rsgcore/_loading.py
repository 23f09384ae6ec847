"""From the core's reader to networks, autoencoders and trainers."""

import dataclasses
import json
import os
from collections.abc import Callable
from typing import IO, Any

from . import _arguments, _core, optimizers, schedules
from ._autoencoder import Autoencoder
from ._base_trainer import Options
from ._errors import FileFormatError
from ._model import M, Model, Template
from ._network import Network
from ._saving import Path, checked_path
from ._trainer import Trainer

Source = Path | bytes | bytearray | memoryview | IO[bytes]


@dataclasses.dataclass(frozen=True)
class Contents:
    model: Model
    options: Options | None  # if it is a trainer's
    state: _core.TrainerState
    run: dict[str, Any] | None  # if it is a checkpoint's
    tensors: dict[str, tuple[str, list[int], bytes]]


def load(source: Source, *, threads: int | None = None, device: str | None = None) -> Any:
    """Return the `Network`, `Autoencoder` or `Trainer` that was saved. A checkpoint is a trainer.

    Nothing in a file is run as code.

    Parameters
    ----------
    source : path, bytes or binary file
    threads : int, optional
    device : str, optional
        A trainer's options of these names, which a file does not hold.

    Raises
    ------
    FileFormatError
        With the cause.
    """
    contents = read(source)
    if contents.options is None:
        if threads is not None or device is not None:
            name = "device" if threads is None else "threads"
            raise TypeError(f"{name} is for a trainer, and this file has a model alone")
        return contents.model
    count = _arguments.optional("threads", threads, _arguments.integer)
    where = "cpu" if device is None else _arguments.text("device", device)
    options = dataclasses.replace(contents.options, threads=count, device=where)
    return Trainer._resumed(contents.model, options, contents.state)


def load_as(kind: type[M], saved: bytes, metadata: str | None = None) -> M:
    """For pickles, which unlike files remember a subclass."""
    model = read(saved).model
    core = model._core if metadata is None else model._core.with_metadata(metadata)
    return Template(kind, model._template.arguments).around(core)


def read(source: Source) -> Contents:
    if hasattr(source, "read"):
        source = _arguments.instance("what a file gives", source.read(), bytes, "bytes")
    if isinstance(source, bytes | bytearray | memoryview):
        opened = _core.decode(bytes(source))
    else:
        path = checked_path("source", source, "a path, bytes or a binary file")
        opened = _core.load(os.fsencode(path))
    text, network, state, tensors = opened
    description = json.loads(text)
    options = _options(description["trainer"]) if "trainer" in description else None
    return Contents(model_around(network), options, state, description["run"], tensors)


def model_around(core: _core.Network) -> Any:
    description = json.loads(core.architecture.describe())
    kind = Autoencoder if description["kind"] == "autoencoder" else Network
    return Template(kind, kind._plain(description["architecture"])).around(core)


# By their names in a file, each from the rest of its entries.
_Makers = dict[str, Callable[..., object]]
_SCHEDULES: _Makers = {"power": schedules.Power, "cosine": schedules.Cosine}
_OPTIMIZERS: _Makers = {
    "sgd": lambda **_: optimizers.SGD(),
    "momentum": lambda beta1, **_: optimizers.Momentum(beta1),
    "nesterov": lambda beta1, **_: optimizers.Momentum(beta1, nesterov=True),
    "adam": optimizers.Adam,
}


def _options(saved: dict[str, Any]) -> Options:
    for option, makers in {"schedule": _SCHEDULES, "optimizer": _OPTIMIZERS}.items():
        if (entries := saved[option]) is not None:
            if (name := entries.pop("name")) not in makers:
                raise FileFormatError(f"cannot load a trainer with the unknown {option} {name}")
            saved[option] = makers[name](**entries)
    return Options.checked(**saved)
