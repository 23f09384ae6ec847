"""Rows that are checked once."""

from numpy.typing import ArrayLike

from . import _arguments, _arrays, _core


class Dataset:
    """Examples to train on, checked once and never changed.

    Parameters
    ----------
    x : array-like, shape (rows, inputs)
        Borrowed if it is a float32 or float64 array, in any layout, so leave it alone afterwards.
        Buffers that you refill go to `Trainer.step` instead. An array on a GPU is read there. Any
        other is uploaded when a GPU first needs it, and stays there for this and its subsets.
    y : array-like, shape (rows, outputs) or (rows,), optional
        Copied. With one dimension it holds values for a network with one output, and class numbers
        for a network with several. Leave it out for an autoencoder.
    sample_weight : array-like, shape (rows,), optional
        Copied. Rows of weight zero act as if absent. The others are drawn uniformly, and a row's
        loss is multiplied by its weight over their mean weight.
    copy : bool
        Copy `x` too.
    """

    __slots__ = ("__weakref__", "_core", "_weight", "_x", "_y")

    @_arguments.lists_its_options
    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        copy: bool = False,
    ) -> None:
        inputs, targets, weight = _arrays.examples(x, y, sample_weight)
        # A view of our own keeps its shape if the caller reshapes theirs in place.
        self._x = inputs.copy() if _arguments.flag("copy", copy) else inputs.view()
        self._y = None if targets is None else targets.copy()
        self._weight = None if weight is None else weight.copy()
        self._core = _core.Dataset(self._x, self._y, self._weight)

    def subset(self, rows: ArrayLike | slice) -> "Dataset":
        """Some of the rows, without copying them.

        Parameters
        ----------
        rows : array-like or slice
            Row numbers, which may repeat, or a boolean for each row. Rows of weight zero keep
            their numbers.
        """
        part = object.__new__(Dataset)
        part._x, part._y, part._weight = self._x, self._y, self._weight
        part._core = self._core.subset(_arrays.positions(rows, len(self)))
        return part

    def __len__(self) -> int:
        return len(self._core)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self)} rows with {self._x.shape[1]} inputs>"


def as_dataset(x: ArrayLike | Dataset, y: ArrayLike | None) -> Dataset:
    if not isinstance(x, Dataset):
        return Dataset(x, y)
    if y is not None:
        raise TypeError("y must be left out when x is a Dataset, which has its own targets")
    return x


def checked_dataset(data: Dataset) -> Dataset:
    return _arguments.instance("data", data, Dataset, "an rsgcore.Dataset(x, y)")
