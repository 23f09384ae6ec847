"""Convergence and capacity bounds. docs/theory.md maps each theorem to its function.

"RSG" is Ithapu, Ravi and Singh, *On architectural choices in deep learning: From network structure
to gradient convergence and parameter estimation*. "RM" is Sharma, Jayadeva and Soman,
*Radius-margin bounds for deep neural networks*.
"""

from .._errors import AssumptionError as AssumptionError
from ._bound import Bound as Bound
from ._capacity import *  # noqa: F403
from ._proved import *  # noqa: F403
from ._published import *  # noqa: F403
