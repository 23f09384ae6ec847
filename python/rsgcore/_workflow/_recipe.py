"""What the members are, and how each is trained.

The layers, the rates and the schedule follow Holzmüller, Grinsztajn and Steinwart, *Better by
default: strong pre-tuned MLPs and boosted trees on tabular data*.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .. import _core, optimizers, schedules
from .._models._dataset import Dataset
from .._models._network import Network
from .._training._many import Job
from ._problem import Problem
from ._splits import Split

_HIDDEN = (128, 128, 128)
_MOST_BATCH, _LEAST_STEPS_A_PASS = 128, 24
_PASSES, _MANY_ROWS = 64, 10_000
_MEASURED_ROWS = 20_000


def members(problem: Problem, effort: float) -> int:
    """How many, each of which leaves out a fold. At least two."""
    return max(3, round(5 * math.sqrt(effort)))


def is_skewed(problem: Problem) -> bool:
    """Whether the target is a count or an amount with a long tail, and so suits an exp output."""
    y = problem.y
    if problem.classes or y.shape[1] > 1 or y.min() < 0 or y.min() == y.max():
        return False
    centred = (y - y.mean()) / y.max()
    skew = np.mean(centred**3) / np.mean(centred**2) ** 1.5
    return bool(skew > (0.5 if y.min() == 0 and not (y % 1).any() else 2))


def _scaled(net: Network, problem: Problem, data: Dataset) -> Network:
    """Numbers are centred on their median, and indicators stay 0 and 1."""
    net = net.standardized(data)
    shift, scale = np.zeros(net.widths[0]), np.ones(net.widths[0])
    numbers = problem.numbers
    sample = problem.x[:: -(-len(problem.x) // _MEASURED_ROWS), numbers].astype(np.float64)
    low, shift[numbers], high = np.quantile(sample, [0.25, 0.5, 0.75], axis=0)
    scale[numbers] = np.maximum(high - low, np.array(net.x_scale)[numbers])
    constant = np.ptp(problem.x, axis=0) == 0
    return net.replace(x_shift=np.where(constant, problem.x[0], shift), x_scale=scale)


def _drawn(net: Network, problem: Problem, seed: int) -> Network:
    """At first it predicts what ignores the inputs. A constant input has no effect."""
    rng = np.random.RandomState(divmod(seed, 2**32))
    shapes = list(itertools.pairwise(net.widths))
    weights = [rng.standard_normal((o, i)) / math.sqrt(i) for i, o in shapes]
    weights[0] *= net.weights[0].any(axis=0)
    weights[-1] *= 0
    biases = [0.5 * rng.standard_normal(o) for _, o in shapes[:-1]]
    last = np.zeros(net.widths[-1])
    if net.output != "linear":
        last = np.log(np.maximum(problem.constant(), 1e-30))
    return net.replace(weights=weights, biases=[*biases, last])


def jobs(
    problem: Problem, data: Dataset, splits: Sequence[Split], effort: float, seed: int, device: str
) -> list[Job[Network]]:
    """One for each split. `data` has all the problem's rows."""
    widths = [problem.x.shape[1], *_HIDDEN, problem.outputs]
    output = "softmax" if problem.classes else "exp" if is_skewed(problem) else "linear"
    start = _scaled(Network(widths, activation="silu", output=output, seed=seed), problem, data)
    rate = 0.04 if problem.classes or output == "exp" else 0.07
    found = []
    for member, split in enumerate(splits):
        rows, own = len(split.training), _core.derived_seed(seed, member)
        batch = min(_MOST_BATCH, max(4, rows // _LEAST_STEPS_A_PASS))
        a_pass = math.ceil(rows / batch)
        passes = max(2, round(_PASSES * math.sqrt(effort * min(1, _MANY_ROWS / rows))))
        job = Job(
            _drawn(start, problem, own),
            split.training,
            iterations=passes * a_pass,
            optimizer=optimizers.AdamW(0.9, 0.95),
            learning_rate=[rate / math.sqrt(inputs) for inputs in widths[:-1]],
            weight_decay=0.02 * math.sqrt(_HIDDEN[0]),
            schedule=schedules.Cosine(passes * a_pass, passes * a_pass // 20),
            batch_size=batch,
            sampling="shuffle",
            validation=data.subset(split.validation),
            record_every=a_pass,
            patience=passes,
            seed=own,
            device=device,
        )
        found.append(job)
    return found
