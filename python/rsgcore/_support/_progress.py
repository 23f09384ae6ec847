"""The progress bar."""

import contextlib
import sys
from collections.abc import Callable, Iterator

# A label, how much is done, and of how much.
State = tuple[str, int, int | None]


def _has_audience() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def bar(
    wanted: bool | None, look: Callable[[], State], unit: str
) -> Iterator[Callable[[], object] | None]:
    """Yield a function that redraws a bar as `look()` says, or None if there is to be no bar.

    With `wanted` None, a bar appears on a terminal or in a notebook once the work proves slow.
    """
    if not (_has_audience() if wanted is None else wanted):
        yield None
        return
    from tqdm import tqdm

    (label, _, total), delay = look(), 0.0 if wanted else 0.5
    with tqdm(
        total=total, desc=label, unit=unit, unit_scale=unit == "B", delay=delay, miniters=0
    ) as shown:

        def redraw() -> None:
            shown.desc, done, shown.total = look()
            shown.update(done - shown.n)

        try:
            yield redraw
        finally:
            redraw()
