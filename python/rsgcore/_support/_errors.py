"""The package's own exceptions."""

import sys


class DivergenceError(ArithmeticError):
    """Training overflowed.

    Attributes
    ----------
    iteration : int
        The step, counted from 1, at which the loss or the weights stopped being finite.
    """

    def __init__(self, message: str, iteration: int) -> None:
        super().__init__(message, iteration)
        self.iteration = iteration

    def __str__(self) -> str:
        return str(self.args[0])


class Overflow(ValueError):
    """A prediction, a loss or a gradient is too large for its type."""


class FileFormatError(ValueError):
    """A file is not rsgcore's, is damaged, or comes from a later release."""


class AssumptionError(ValueError):
    """A bound was asked for where its theorem does not hold. The message names the assumption."""


class DeviceError(RuntimeError):
    """A GPU is missing, cannot be used, or has failed."""


def add_note(error: BaseException, note: str) -> None:
    if sys.version_info >= (3, 11):
        error.add_note(note)
