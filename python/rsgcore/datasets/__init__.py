"""Real data to try things on.

Each loader returns a `Split`. The digits ship with the package. The others are read from a folder,
and downloaded into it first if they are missing. The default folder is named after the data set,
inside ``$RSG_DATA`` or else ``~/.cache/rsgcore``.
"""

import dataclasses
import importlib.resources
import io
import os

import numpy as np
from numpy.typing import NDArray

from . import _formats, _sources

__all__ = ["Split", "load_cifar10", "load_digits", "load_fashion_mnist", "load_mnist"]

_Folder = str | os.PathLike[str] | None


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """Images as rows of float32 pixels in [0, 1], with class numbers from 0 to 9."""

    name: str
    credit: str
    x_train: NDArray[np.float32] = dataclasses.field(repr=False)
    y_train: NDArray[np.int64] = dataclasses.field(repr=False)
    x_test: NDArray[np.float32] = dataclasses.field(repr=False)
    y_test: NDArray[np.int64] = dataclasses.field(repr=False)


def _split(
    name: str, credit: str, train: _formats.Images, test: _formats.Images, white: int = 255
) -> Split:
    x_train, x_test = (np.divide(x, white, dtype=np.float32) for x, _ in (train, test))
    return Split(name, credit, x_train, train[1].astype(np.int64), x_test, test[1].astype(np.int64))


def load_digits() -> Split:
    """The UCI digits: 1,797 images of 8 x 8. Every fifth of each class is for testing."""
    packed = importlib.resources.files(__name__).joinpath("digits.csv.gz").read_bytes()
    table = np.loadtxt(io.BytesIO(_formats.gunzip(packed)), delimiter=",", dtype=np.uint8)
    x, y = table[:, :-1], table[:, -1]
    test = np.zeros(len(y), dtype=bool)
    for label in range(10):
        test[np.flatnonzero(y == label)[4::5]] = True
    credit = "E. Alpaydin and C. Kaynak, Optical Recognition of Handwritten Digits (UCI)"
    return _split("digits", credit, (x[~test], y[~test]), (x[test], y[test]), white=16)


def _load_idx(source: _sources.Source, folder: _Folder, download: bool) -> Split:
    paths = [_sources.find_idx(source, name, folder, download) for name in source.checksums]
    train, test = _formats.read_idx_pair(*paths[:2]), _formats.read_idx_pair(*paths[2:])
    return _split(source.name, source.credit, train, test)


def load_mnist(folder: _Folder = None, *, download: bool = True) -> Split:
    """MNIST: 70,000 handwritten digits of 28 x 28, from its four IDX files, gzipped or not."""
    return _load_idx(_sources.MNIST, folder, download)


def load_fashion_mnist(folder: _Folder = None, *, download: bool = True) -> Split:
    """Fashion-MNIST: 70,000 garments of 28 x 28, from its four IDX files, gzipped or not.

    With no `folder`, Debian's dataset-fashion-mnist package is used if it is installed.
    """
    return _load_idx(_sources.FASHION_MNIST, folder, download)


def load_cifar10(folder: _Folder = None, *, download: bool = True) -> Split:
    """CIFAR-10: 60,000 photographs of 32 x 32, as a red, a green and a blue plane.

    It reads the *binary* version, unpacked or not. The Python version is a pickle, which could run
    any code when opened.
    """
    source, path = _sources.CIFAR10, _sources.find_cifar(folder, download)
    return _split(source.name, source.credit, *_formats.read_cifar(path))
