"""The package's own exceptions."""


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
