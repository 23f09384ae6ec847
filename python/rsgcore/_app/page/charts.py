"""Charts, as SVG that scales with its card."""

import dataclasses
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from htmltools import HTML, Tag, TagChild, tags
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
    "axes.grid": True,
    "grid.color": "#ececec",
}
# Matplotlib's pattern and width, and the like for a legend's border.
_STROKES: dict[str, tuple[Any, float, str]] = {
    "solid": ("-", 1.8, "2px solid"),
    "faint": ("-", 0.9, "1px solid"),
    "dashed": ("--", 1.6, "2px dashed"),
    "dotted": (":", 1.8, "2px dotted"),
}


@dataclasses.dataclass(frozen=True)
class Line:
    x: Any
    y: Any
    colour: str
    stroke: str = "solid"


def _tick(value: float, _: object) -> str:
    if value == 0 or 0.999e-3 <= abs(value) < 1e5:
        return f"{value:,g}"
    digits, exponent = f"{value:.2e}".split("e")
    return f"{float(digits):g}e{int(exponent)}"


def _shown(figure: Figure, description: str) -> Tag:
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text := io.StringIO(), format="svg", metadata=unsigned, transparent=True)
    svg = "<svg" + text.getvalue().partition("<svg")[2]
    return tags.div(HTML(svg), class_="chart", role="img", aria_label=description)


def chart(
    lines: Sequence[Line],
    labels: tuple[str, str],
    *,
    log_x: bool,
    span: tuple[float, float],
    mark: float | None = None,
) -> Tag:
    """The y axis is logarithmic, and leaves out what is not positive. `mark` is a place on x."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(4.4, 2.8))
        axes = figure.add_axes((0.16, 0.16, 0.79, 0.81))
        axes.set(xscale="log" if log_x else "linear", yscale="log")
        heights = [1.0] if not lines else np.concatenate([line.y for line in lines])
        seen = [height for height in heights if 1e-100 < height < 1e100] or [1.0]
        lowest, highest = min(seen) / 1.5, max(seen) * 1.5
        axes.set(xlim=span, ylim=(lowest, highest), xlabel=labels[0], ylabel=labels[1])
        for line in lines:
            pattern, width, _ = _STROKES[line.stroke]
            y = np.where(np.greater(line.y, 0), line.y, np.nan)
            alpha = 0.55 if line.stroke == "faint" else 1
            axes.plot(line.x, y, color=line.colour, linestyle=pattern, linewidth=width, alpha=alpha)
        if mark is not None:
            axes.axvline(mark, color="#555555", linewidth=1)
        steps = (1, 2, 5) if highest < 150 * lowest else (1,)
        axes.yaxis.set_major_locator(LogLocator(subs=steps, numticks=8))
        axes.xaxis.set_major_locator(LogLocator(numticks=8) if log_x else MaxNLocator(5))
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(FuncFormatter(_tick))
            axis.set_minor_locator(NullLocator())
        return _shown(figure, " against ".join(labels[::-1]))


def drawn(draw: Callable[[Any], None], description: str) -> Tag:
    """What `draw` puts on the axes that it is given."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser has its own fonts
        figure = Figure(figsize=(4.4, 3.2), layout="constrained")
        draw(axes := figure.subplots())
        axes.set_axisbelow(True)
        return _shown(figure, description)


def legend(entries: Sequence[tuple[TagChild, str, str]]) -> Tag:
    """From each entry's label, colour and stroke."""
    items = [
        tags.li(tags.i(style=f"border-top: {_STROKES[stroke][2]} {colour}"), label)
        for label, colour, stroke in entries
    ]
    return tags.ul(items, class_="legend")
