"""Any examples, brought to the form that the paper's experiments take."""

import numpy as np

from .._support._arrays import Array
from .._tables import Examples

_FEWEST_ROWS = 4  # two for each site


def _unit_range(values: Array) -> Array:
    """Each column from 0 to 1, and 0 if it is constant."""
    halves = values.astype(np.float64) / 2  # whose differences cannot overflow
    span = np.ptp(halves, axis=0)
    return np.asarray((halves - halves.min(axis=0)) / np.where(span, span, 1), np.float32)


class Sample:
    """At most `rows` rows, in a fixed random order, with inputs and targets in [0, 1]."""

    def __init__(self, name: str, examples: Examples, rows: int) -> None:
        total, columns = examples.x.shape
        if total < _FEWEST_ROWS:
            raise ValueError(f"--data needs at least {_FEWEST_ROWS} rows, and {name} has {total}")
        random = np.random.RandomState(0)  # whose streams no version of NumPy changes
        order = random.permutation(columns)
        chosen = random.permutation(total)[:rows]
        self.name, self.outputs = name, examples.outputs
        self._x = _unit_range(examples.x[chosen])[:, order]
        y = examples.y[chosen]
        if examples.labels:
            self.y = np.equal.outer(y, np.arange(self.outputs)).astype(np.float32)
        else:
            self.y = _unit_range(y)
        self.description = {"name": name, "rows": total, "inputs": columns, "rows_used": len(y)}

    def __len__(self) -> int:
        return len(self._x)

    def x(self, width: int) -> Array:
        """The first `width` of the shuffled columns, which repeat if there are too few.

        Unlike averaging neighbours, this gives every width about the same moments.
        """
        return np.ascontiguousarray(self._x[:, np.arange(width) % self._x.shape[1]])
