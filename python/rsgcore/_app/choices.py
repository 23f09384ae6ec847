"""What a visitor chose for a design, and the call of `design` that it stands for."""

import dataclasses
import math
import sys
from typing import Any

from .._design import Design, design
from .._support import _arguments
from .._training._pretrain import pretrain
from . import limits

BOX = 1.0
DENOISE_KEEP: float = _arguments.defaults_of(pretrain)["denoise_keep"]
CRITERION_STEP = 0.05  # of a slider, which moves a criterion's logarithm


def criterion(log10: float) -> float:
    """The two digits that a slider shows."""
    return float(f"{10.0**log10:.2g}")


def slider_place(value: float) -> float:
    return round(round(math.log10(value) / CRITERION_STEP) * CRITERION_STEP, 2)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Choices:
    """The arguments of `design`, with one value for all layers. The defaults suit the digits."""

    depth: int = 3
    input_width: int = 64
    output_width: int | None = 10
    keep: float | None = 0.9
    pretrain: bool = False
    transferable: bool = True
    phi: float = 1e-5
    psi: float = 1e-3
    alpha: float = 0.01
    initial_alpha: float = 10.0  # stands for alpha in the theorems, without pretraining
    phi_last: float = 2e-3
    phi_fit: float = 0.05

    @property
    def lower(self) -> str:
        """The name of the lower layers' criterion."""
        return "psi" if self.pretrain else "phi"

    @property
    def implies_phi_last(self) -> bool:
        """With one criterion for all, widths repeat in threes, so here d_(L-1) must be d_0."""
        return self.depth % 3 == 1

    def arguments(self) -> dict[str, Any]:
        """For `design`: those that have an effect."""
        if _arguments.integer("depth", self.depth) not in range(2, limits.DEPTH + 1):
            raise ValueError(f"depth must be from 2 to {limits.DEPTH}, not {self.depth}")
        top: dict[str, Any] = {"output_width": self.output_width, "keep": self.keep}
        top = {name: value for name, value in top.items() if value is not None}
        if not top:
            top["transferable"] = self.transferable or self.implies_phi_last
        if self.output_width is None or self.keep is None:
            top["phi_fit"] = self.phi_fit
        if self.pretrain:
            top["alpha"] = self.alpha
        phi_last = self.phi_last
        if self.implies_phi_last:
            ends = design(self.input_width, depth=2, phi_last=math.sqrt(sys.float_info.min), **top)
            phi_last = ends.keep / (self.input_width * ends.exact_widths[-1])
        lower = {self.lower: getattr(self, self.lower)} if self.depth > 2 else {}
        shape = {"input_width": self.input_width, "depth": self.depth}
        return {**shape, **lower, "phi_last": phi_last, **top}

    def solve(self) -> Design:
        return design(**self.arguments())

    def for_values(self) -> "Choices":
        """Masks make the error of values many times larger, so the default keep rate gives way."""
        return dataclasses.replace(self, keep=1.0) if self.keep == Choices.keep else self

    def fitted(self, inputs: int, outputs: int) -> "Choices":
        """For data of these widths. The criteria move so that the hidden layers stay much alike."""
        present = self.solve()
        if (present.widths[0], present.widths[-1]) == (inputs, outputs):
            return self

        def moved(value: float, factor: float) -> float:
            return value if factor == 1 else criterion(slider_place(value * factor))

        below, above = present.widths[0] / inputs, present.widths[-1] / outputs
        return dataclasses.replace(
            self,
            input_width=inputs,
            output_width=outputs,
            keep=self.keep or float(f"{present.keep:.3g}"),
            phi=moved(self.phi, below),
            psi=moved(self.psi, below),
            phi_last=moved(self.phi_last, above),
        )
