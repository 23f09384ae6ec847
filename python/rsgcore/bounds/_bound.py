"""What every bound returns."""

import dataclasses
from collections.abc import Mapping
from typing import Literal

from .._support._logarithms import from_log10, log10_sum, shown

Status = Literal["proved", "published", "measured"]


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class Bound:
    """The right-hand side of a theorem.

    Attributes
    ----------
    value : float
        Infinity if a float cannot hold it.
    log10 : float
        Its logarithm, which is right at any size.
    terms, log10_terms : dict
        The parts that add up to it, by name.
    source : str
        The theorem used.
    assumptions : tuple of str
    status : {"proved", "published", "measured"}
        A published bound is as it was printed, and is no guarantee. A measured one has estimates in
        place of its constants.
    """

    log10_terms: Mapping[str, float]
    source: str
    assumptions: tuple[str, ...]
    status: Status

    @property
    def log10(self) -> float:
        return log10_sum(self.log10_terms.values())

    @property
    def value(self) -> float:
        return from_log10(self.log10)

    @property
    def terms(self) -> dict[str, float]:
        return {name: from_log10(log10) for name, log10 in self.log10_terms.items()}

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return f"<Bound of {shown(self.log10)}, {self.status}: {self.source}>"
