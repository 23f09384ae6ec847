"""A study's figure, as a PNG file's bytes."""

import io
import math
from typing import Any

import numpy as np

from .._support import _extras
from .results import Curves, Grid, Result
from .verdicts import floored

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
_MARKERS = "os^vD"
_WIDTH, _HEIGHT, _HEADING, _LEGEND_ROW = 4.4, 3.3, 0.55, 0.2  # inches
_DPI, _PALETTE = 100, 256


def need(module: str = "figure") -> Any:
    return _extras.need(f"matplotlib.{module}", "plot", "rsgcore study")


def _number(value: float, _: object = None) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.2g}"


def _logarithmic(axis: Any, low: float, high: float) -> None:
    """Ticks as plain numbers, with enough of them on a short range too."""
    ticker, decades = need("ticker"), math.log10(high / low)
    steps = (1,) if decades > 3 else (1, 3) if decades > 1.5 else (1, 2, 3, 5, 7)
    locator = ticker.LogLocator(subs=steps, numticks=9) if decades > 0.6 else ticker.MaxNLocator(5)
    axis.set_major_locator(locator)
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(ticker.NullLocator())


def _curves(axes: Any, panel: Curves) -> None:
    axes.set(xscale="log", yscale="log" if panel.logarithmic else "linear")
    for place, (label, values) in enumerate(panel.series.items()):
        group, dashed = divmod(place, panel.styles)
        colour = _COLOURS[group]
        if panel.logarithmic:
            values = np.where(values > 0, values, np.nanmin(values, where=values > 0, initial=1))
        if len(values) > 1:
            axes.fill_between(panel.x, values.min(0), values.max(0), color=colour, alpha=0.15, lw=0)
        axes.plot(
            panel.x,
            np.median(values, axis=0),
            "--" if dashed else "-",
            color=colour,
            marker=_MARKERS[group],
            markersize=4.5 if len(panel.x) < 10 else 2.5,
            markerfacecolor="none" if dashed or len(values) == 1 else colour,
            label=label,
        )
    _logarithmic(axes.xaxis, *axes.get_xlim())
    if panel.logarithmic:
        _logarithmic(axes.yaxis, *axes.get_ylim())
    axes.set(xlabel=panel.x_label, ylabel=panel.value_label)
    axes.grid(color="0.9", linewidth=0.6)


def _grid(axes: Any, scale: Any, panel: Grid) -> None:
    values = floored(np.median(panel.values, axis=0))
    norm = need("colors").LogNorm(values.min(), max(values.max(), 1.01 * values.min()))
    shown = axes.pcolormesh(values, norm=norm, cmap="viridis")
    for axis, ticks in (axes.xaxis, panel.x), (axes.yaxis, panel.y):
        stride = 2 if len(ticks) > 5 else 1
        axis.set_ticks(np.arange(len(ticks))[::stride] + 0.5, map(_number, ticks[::stride]))
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    axes.figure.colorbar(shown, cax=scale, label=panel.value_label)
    _logarithmic(scale.yaxis, norm.vmin, norm.vmax)


def figure(result: Result, title: str, caption: str) -> Any:
    """Panels have fixed places, in inches: finding a layout would take longer than drawing."""
    columns = result.columns or len(result.panels)
    rows = math.ceil(len(result.panels) / columns)
    first = result.panels[0]
    labels = list(first.series) if isinstance(first, Curves) else []
    shared = all(isinstance(p, Curves) and list(p.series) == labels for p in result.panels)
    legend = _LEGEND_ROW * math.ceil(len(labels) / (2 * columns if shared and rows > 1 else 2))
    width, height = columns * _WIDTH, _HEADING + rows * _HEIGHT + legend + 0.1
    drawn = need().Figure(figsize=(width, height), dpi=_DPI)
    drawn.text(0.5, 1 - 0.22 / height, title, ha="center", size=11, weight="bold")
    drawn.text(0.5, 1 - 0.44 / height, caption, ha="center", size=8.5, parse_math=False)

    def place(left: float, bottom: float, across: float) -> Any:
        return drawn.add_axes((left / width, bottom / height, across / width, 2.4 / height))

    for number, panel in enumerate(result.panels):
        row, column = divmod(number, columns)
        left, bottom = column * _WIDTH, height - _HEADING - (row + 1) * _HEIGHT + 0.55
        if isinstance(panel, Grid):
            _grid(axes := place(left + 0.8, bottom, 2.35), place(left + 3.25, bottom, 0.13), panel)
        else:
            _curves(axes := place(left + 0.9, bottom, 3.3), panel)
            if not (shared and number):
                drawn.legend(
                    handles=axes.lines,
                    loc="lower center",
                    bbox_to_anchor=(0.5 if shared else (column + 0.5) / columns, 0),
                    ncols=2 * columns if shared and rows > 1 else 2,
                    fontsize=8.5,
                    handlelength=2.6,
                    columnspacing=1,
                    frameon=False,
                )
        axes.set_title(panel.title, size=10, y=1)
    return drawn


def png(drawn: Any) -> bytes:
    """With a palette, which takes a third of the space. Pillow comes with Matplotlib."""
    canvas = need("backends.backend_agg").FigureCanvasAgg(drawn)
    canvas.draw()
    pillow = _extras.need("PIL.Image", "plot", "rsgcore study")
    image = pillow.fromarray(np.asarray(canvas.buffer_rgba())[..., :3])
    encoded = io.BytesIO()
    image.quantize(_PALETTE, method=pillow.Quantize.MAXCOVERAGE).save(encoded, "png")
    return encoded.getvalue()
