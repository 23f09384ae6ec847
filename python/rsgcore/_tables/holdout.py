"""Which rows train, which choose where to stop, and which score."""

import dataclasses

import numpy as np

from .._support._arrays import Array
from .encoding.examples import Examples

TEST = 0.2  # the usual share


@dataclasses.dataclass(frozen=True)
class Parts:
    """Positions in the examples, in rising order."""

    training: Array
    validation: Array
    test: Array


def _held(classes: Array, share: float, rng: np.random.RandomState) -> Array:
    """A mask of about this share of each class, which never takes a class's last row."""
    order = rng.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    taken = np.diff(np.floor(share * np.arange(len(order) + 1) + 0.5)) > 0
    _, starts = np.unique(classes[order], return_index=True)
    taken[starts[np.logical_and.reduceat(taken, starts)]] = False
    held = np.zeros(len(order), bool)
    held[order[taken]] = True
    return held


def split(examples: Examples, seed: int, test: object, validation: object) -> Parts:
    """`validation` is a share of what `test` leaves. One that is not a number takes no rows."""
    # This generator's stream is the same in every NumPy, so a recorded seed keeps its split.
    rng = np.random.RandomState(divmod(seed, 2**32))
    classes = examples.y if examples.labels else np.zeros(len(examples.y), int)
    rest, parts = np.arange(len(classes)), {}
    for name, share in (("test", test), ("validation", validation)):
        held = np.zeros(len(rest), bool)
        if isinstance(share, float) and share:
            held = _held(classes[rest], share, rng)
            if not held.any():
                raise ValueError(
                    f"{len(rest):,} rows are too few to hold out {share:g} of them: "
                    f"give a larger --{name}, or --{name} 0"
                )
        parts[name], rest = rest[held], rest[~held]
    return Parts(training=rest, **parts)
