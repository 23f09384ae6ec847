"""How many threads an estimator may use.

scikit-learn's networks run on BLAS, so its users and joblib limit them through BLAS and
OMP_NUM_THREADS. The core uses neither, and is held to the same limits here.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import threadpoolctl

from .. import _core

Share = Callable[[], int]

_at_work: set[int] = set()  # the threads that are inside an estimator
os.register_at_fork(after_in_child=_at_work.clear)


@functools.cache
def _blas() -> list[Any]:
    """NumPy and SciPy have loaded theirs by now. The search takes milliseconds."""
    return list(threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers)


def _limit() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limits = [library.num_threads for library in _blas()]
    limits += [_core.threads(), int(outermost) if outermost.isdecimal() else None]
    return int(min(filter(None, limits)))


@contextlib.contextmanager
def shared() -> Iterator[Share]:
    """Gives a function for this thread's share, which changes as others start and finish."""
    limit, thread = _limit(), threading.get_ident()
    _at_work.add(thread)
    try:
        yield lambda: max(1, limit // max(1, len(_at_work)))
    finally:
        _at_work.discard(thread)
