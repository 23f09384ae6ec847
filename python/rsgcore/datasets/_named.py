"""The built-in data sets, by the names that commands take."""

import contextlib
from typing import Any

from .._support import _arguments
from . import Split, _sources, load_cifar10, load_digits, load_fashion_mnist, load_mnist

_IN_FOLDERS = {"mnist": load_mnist, "fashion-mnist": load_fashion_mnist, "cifar10": load_cifar10}
NAMES = ("digits", *_IN_FOLDERS)
CLASSES = 10
PIXELS = {"digits": 64, "mnist": 784, "fashion-mnist": 784, "cifar10": 3072}


def load(name: str, folder: str | None = None, *, download: bool = True) -> Split:
    if _arguments.choice("the data set", name, NAMES) in _IN_FOLDERS:
        return _IN_FOLDERS[name](folder, download=download)
    if folder is not None:
        raise ValueError("the digits ship with rsgcore: name another data set to use --folder")
    return load_digits()


def metadata() -> dict[str, Any]:
    """For a network that is trained on any of them."""
    return {"targets": ["label"], "labels": list(range(CLASSES))}


def on_disk() -> list[str]:
    """Those that `load` finds in their default folders, without a download."""
    names = ["digits"]
    for source in _sources.MNIST, _sources.FASHION_MNIST:
        with contextlib.suppress(OSError):
            for file in source.checksums:
                _sources.find_idx(source, file, None, download=False)
            names.append(source.name)
    with contextlib.suppress(OSError):
        _sources.find_cifar(None, download=False)
        names.append(_sources.CIFAR10.name)
    return names
