"""What an (epsilon, delta)-solution costs (RSG Definition 5)."""

import dataclasses
import math
from fractions import Fraction

from ..._support import _arguments
from ..._support._text import counted
from .._bound import Status
from . import _numbers


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class Budget:
    """What a theorem prescribes for an (epsilon, delta)-solution (RSG Definition 5).

    That is: the best of some runs has a squared gradient of at most epsilon, except with
    probability delta. The counts are Python integers, which are right at any size.

    Attributes
    ----------
    batch_size, iterations : int
        B and N of each run, rounded up.
    samples : int
        The sample size S = B N / epochs, for the N that epsilon and delta call for. It does not
        depend on how many samples there are.
    exact_batch_size, exact_iterations : float
        The formulas' own values, before any rounding. Infinity if a float cannot hold them.
    source : str
        The theorem used.
    status : {"published"}
        As it was printed, and no guarantee.
    """

    batch_size: int
    iterations: int
    samples: int
    exact_batch_size: float
    exact_iterations: float
    source: str
    status: Status

    def __repr__(self) -> str:
        batch, iterations, samples = map(counted, (self.batch_size, self.iterations, self.samples))
        return (
            f"<Budget of {iterations} iterations on batches of {batch} from {samples} samples, "
            f"{self.status}: {self.source}>"
        )


def target(epsilon: float, delta: float, runs: int) -> Fraction:
    """epsilon delta^(1/T): the expected squared gradient that Markov's inequality asks of a run."""
    failure = _arguments.chance_of_failure("delta", delta)
    each_run = failure ** (1 / _arguments.count("runs", runs))
    return _numbers.positive("epsilon", epsilon) * _numbers.exact(each_run)


def budget(
    source: str, batch: Fraction, needed: Fraction, samples: int | None, epochs: float
) -> Budget:
    """Round up, with N at least S C / B if there are S samples to pass over C times."""
    passes = _numbers.positive("epochs", epochs)
    draws = passes * (0 if samples is None else _arguments.at_least_one("samples", samples))
    batch_size = math.ceil(batch)
    return Budget(
        batch_size=batch_size,
        iterations=math.ceil(max(needed, draws / batch_size)),
        samples=math.ceil(batch_size * math.ceil(needed) / passes),
        exact_batch_size=_numbers.real(batch),
        exact_iterations=_numbers.real(max(needed, draws / batch)),
        source=source,
        status="published",
    )
