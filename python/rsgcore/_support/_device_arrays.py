"""Arrays on a GPU, through version 3 of `__cuda_array_interface__`."""

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import _core
from . import _arguments, _extras

_ALL_STREAMS, _LEGACY_STREAM = 0, 1


class DeviceArray:
    """What the interface says now. It keeps its owner alive, and never writes to a caller's."""

    __slots__ = ("_address", "_name", "_stream", "_strides", "dtype", "matrix", "owner", "shape")
    matrix: _core.DeviceMatrix  # once it is `in_place`

    def __init__(self, name: str, owner: Any, interface: dict[str, Any]) -> None:
        self._name, self.owner = name, owner
        try:
            self.shape = tuple(map(int, interface["shape"]))
            self.dtype = np.dtype(interface["typestr"])
            self._address = int(interface["data"][0])
            self._strides = tuple(map(int, interface.get("strides") or self._dense_strides()))
            # Producers that name no stream, such as PyTorch, may be at work on any.
            stream = interface.get("stream", _ALL_STREAMS)
            self._stream = _LEGACY_STREAM if stream is None else int(stream)
            sound = len(self._strides) == self.ndim and interface.get("stream") != 0
            sound &= 0 <= self._stream < 2**64 and 0 <= self._address < 2**64
            sound &= min(self.shape, default=0) >= 0 and (self._address > 0 or 0 in self.shape)
        except (KeyError, TypeError, ValueError, IndexError):
            sound = False
        if not sound:
            raise TypeError(f"{name} has a malformed __cuda_array_interface__: {interface}")
        if interface.get("mask") is not None:
            raise ValueError(f"{name} has a mask: fill its hidden values, or drop their rows")
        if self.dtype.kind not in "biuf":
            raise TypeError(f"{name} must hold real numbers, not {self.dtype}")

    def _dense_strides(self) -> list[int]:
        return [
            self.dtype.itemsize * math.prod(self.shape[axis + 1 :]) for axis in range(self.ndim)
        ]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "strides": self._strides,
            "typestr": self.dtype.str,
            "data": (self._address, False),
            "stream": None,  # `in_place` has waited for it
        }

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(f"{self._name} is on a GPU, and this needs it on the host")

    def on_host(self) -> NDArray[Any]:
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        spans = [(size - 1) * step for size, step in zip(self.shape, self._strides, strict=True)]
        before = -sum(span for span in spans if span < 0)
        count = sum(map(abs, spans)) + self.dtype.itemsize
        with _arguments.blaming(self._name):
            memory = _core.download(self._address - before, self._stream, count)
        return np.ndarray(self.shape, self.dtype, memory, before, self._strides)

    def in_place(self, real: type[np.floating[Any]]) -> "DeviceArray":
        """A table that the core can read, once its stream has finished: itself, or else a copy."""
        size = np.dtype(real).itemsize
        with _arguments.blaming(self._name):
            self.matrix = _core.DeviceMatrix(
                self._address, self._stream, size == 8, self.shape, self._strides
            )
        if any(step % self.dtype.itemsize for step in (self._address, *self._strides)):
            raise ValueError(f"{self._name} has elements that are not aligned: copy it")
        return self if self.dtype == real else self._made(real, f"converting {self.dtype}")

    def view(self) -> "DeviceArray":
        return self

    def copy(self) -> "DeviceArray":
        return self._made(self.dtype.type, "copying an array")

    def empty(self, rows: int, columns: int, dtype: np.dtype[Any]) -> "DeviceArray":
        """A CuPy array on the same GPU."""
        return self._made(dtype.type, "a result", (rows, columns))

    def _made(self, real: Any, purpose: str, shape: tuple[int, int] | None = None) -> "DeviceArray":
        cupy = _extras.need("cupy", "cupy", f"{purpose} on a GPU")
        with cupy.cuda.Device(self.matrix.gpu):
            made = cupy.empty(shape, real) if shape else cupy.asarray(self).astype(real, order="C")
            return DeviceArray(self._name, made, made.__cuda_array_interface__).in_place(real)


def found(name: str, value: object) -> DeviceArray | None:
    interface = getattr(value, "__cuda_array_interface__", None)
    return None if interface is None else DeviceArray(name, value, interface)
