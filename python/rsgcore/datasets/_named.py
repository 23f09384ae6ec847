"""The built-in data sets, by the names that commands take."""

from .. import _arguments
from . import Split, load_cifar10, load_digits, load_fashion_mnist, load_mnist

_IN_FOLDERS = {"mnist": load_mnist, "fashion-mnist": load_fashion_mnist, "cifar10": load_cifar10}
NAMES = ("digits", *_IN_FOLDERS)


def load(name: str, folder: str | None = None, *, download: bool = True) -> Split:
    if _arguments.choice("the data set", name, NAMES) in _IN_FOLDERS:
        return _IN_FOLDERS[name](folder, download=download)
    if folder is not None:
        raise ValueError("the digits ship with rsgcore: name another data set to use --folder")
    return load_digits()
