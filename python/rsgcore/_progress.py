"""The progress bar."""

import contextlib
import sys
from collections.abc import Callable, Iterator


def _has_audience() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def bar(
    wanted: bool | None, total: int | None, done: Callable[[], int], label: str, unit: str
) -> Iterator[Callable[[], object] | None]:
    """Yield a function that redraws a bar at `done()`, or None if there is to be no bar.

    With `wanted` None, a bar appears on a terminal or in a notebook once the work proves slow.
    """
    if not (_has_audience() if wanted is None else wanted):
        yield None
        return
    from tqdm import tqdm

    delay = 0.0 if wanted else 0.5
    with tqdm(total=total, desc=label, unit=unit, unit_scale=unit == "B", delay=delay) as shown:

        def redraw() -> None:
            shown.update(done() - shown.n)

        try:
            yield redraw
        finally:
            redraw()
