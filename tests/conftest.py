"""Seeds whatever a test leaves to chance, so that each run of it is the same."""

import random

import numpy as np
import pytest

from rsgcore._support import _arguments

_SEEDS = random.Random(0)
_arguments.fresh_seed = lambda: _SEEDS.getrandbits(63)


@pytest.fixture(autouse=True)
def _seeded():
    _SEEDS.seed(0)
    np.random.seed(0)  # noqa: NPY002 - what scikit-learn takes for random_state=None
