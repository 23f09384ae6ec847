"""Examples for the core, which reads a dense array in place, and any other in blocks."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._models._dataset import Dataset
from .._models._model import Model
from .._support._arrays import Array

_BLOCK_VALUES = 2**20

Table = Any  # a dense array, a CSR matrix or a `Computed`


@dataclasses.dataclass(frozen=True)
class Computed:
    """A table that exists only as a function from row numbers to dense rows."""

    shape: tuple[int, int]
    take: Callable[[Array], Array]
    widest: int  # the most columns that `take` holds on its way


def _take(x: Table, numbers: Array) -> Array:
    if isinstance(x, Computed):
        return x.take(numbers)
    part = x[numbers]
    dense: Array = part if isinstance(x, np.ndarray) else part.toarray()
    return dense


def _part(array: Array | None, numbers: Array) -> Array | None:
    return None if array is None else array[numbers]


def _mass(weight: Array | None, rows: int) -> float:
    return rows if weight is None else float(weight.sum())


class Rows:
    """The rows of `x` that `numbers` lists, or all. Targets and weights are for all of `x`."""

    def __init__(
        self,
        x: Table,
        y: Array | None = None,
        weight: Array | None = None,
        numbers: Array | None = None,
    ) -> None:
        self.x, self._y, self._weight = x, y, weight
        self._whole = numbers is None
        self.numbers = np.arange(x.shape[0]) if numbers is None else numbers
        self.width = int(x.shape[1])
        self.widest = x.widest if isinstance(x, Computed) else self.width
        self.in_place = isinstance(x, np.ndarray)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def y(self) -> Any:
        return _part(self._y, self.numbers)

    @property
    def weight(self) -> Array | None:
        return _part(self._weight, self.numbers)

    @functools.cached_property
    def mass(self) -> float:
        """The total weight."""
        return _mass(self.weight, len(self))

    def mass_of(self, piece: Dataset) -> float:
        """The total weight of one of the `pieces`."""
        return self.mass if self.in_place else _mass(piece._weight, len(piece))

    def subset(self, positions: Array) -> "Rows":
        return Rows(self.x, self._y, self._weight, self.numbers[positions])

    def counted(self) -> "Rows":
        """Without those whose weight is zero."""
        weight = self.weight
        return self if weight is None or weight.all() else self.subset(np.flatnonzero(weight))

    def inputs(self, positions: Array) -> Array:
        return _take(self.x, self.numbers[positions])

    @functools.cached_property
    def dataset(self) -> Dataset:
        """Of a dense `x`."""
        data = Dataset(self.x, self._y, self._weight)
        return data if self._whole else data.subset(self.numbers)

    def _cut(self, order: Array, grain: int = 1) -> Iterator[Array]:
        size = grain * max(1, _BLOCK_VALUES // (grain * self.widest))
        return (order[first : first + size] for first in range(0, len(order), size))

    def pieces(self, order: Array, grain: int = 1) -> Iterator[tuple[Dataset, Array]]:
        """Data sets and positions in them, which end to end are the rows at `order`.

        Each but the last has a multiple of `grain` rows. One without any weight is left out.
        """
        if self.in_place:
            yield self.dataset, order
            return
        for numbers in self._cut(self.numbers[order], grain):
            weight = _part(self._weight, numbers)
            if weight is None or weight.any():
                data = Dataset(_take(self.x, numbers), _part(self._y, numbers), weight)
                yield data, np.arange(len(numbers))

    def mean(self, function: Callable[[Array], Array]) -> Array:
        """The weighted mean over the rows of a function of dense rows, for each of its columns."""
        weight = np.ones(len(self)) if self._weight is None else self._weight[self.numbers]
        total: Array = np.zeros(1)
        for part in self._cut(np.arange(len(self))):
            total = total + np.einsum(
                "i,ij->j", weight[part] / self.mass, function(self.inputs(part))
            )
        return total

    def mapped(self, function: Callable[[Array], Array], in_blocks: bool = False) -> Array:
        """A function of dense rows, for all the rows."""
        if self.in_place and self._whole and not in_blocks:
            return function(self.x)
        return np.concatenate([function(_take(self.x, part)) for part in self._cut(self.numbers)])


def values_after(model: Model, layers: int, threads: int, x: Array) -> Array:
    return model._core.values_after(x, layers, threads)
