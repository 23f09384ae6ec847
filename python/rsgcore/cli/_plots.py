"""The figures of ``--plot``. They are drawn without pyplot, so they need no display."""

import argparse
import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._design import Design, Proposal
from .._files import _saving
from .._support import _extras
from .._support._arrays import Array
from .._training._history import History
from ..bounds import Finding
from ..bounds._proved.findings import status_in_words
from . import _output

_FORMATS = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}  # and how each file starts
_MOST_POINTS, _MOST_TICKS, _MOST_PANELS = 5000, 20, 8


def _format(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _figure(panels: int) -> tuple[Any, Any]:
    module = _extras.need("matplotlib.figure", "plot", "--plot")
    figure = module.Figure(figsize=(max(6, 4 * panels), 3.6), layout="constrained")
    return figure, figure.subplots(1, panels, squeeze=False)[0]


def _save(figure: Any, path: str) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=_format(path), dpi=130)
    _saving.write(path, content.getvalue())


def is_figure(path: str) -> bool:
    """Of our drawing, and not a photograph or a paper."""
    with open(path, "rb") as file:
        return (content := file.read()).startswith(
            _FORMATS[_format(path)]
        ) and b"Matplotlib" in content


def check(arguments: argparse.Namespace, others: Mapping[str, object]) -> None:
    if (path := arguments.plot) is None:
        return
    if _format(path) not in _FORMATS:
        raise ValueError(f"--plot {path} must end in .{', .'.join(_FORMATS)}")
    _output.check_writable("--plot", path, others)
    _output.check_kind(arguments, "--plot", path, "figure of this kind", is_figure)
    _extras.need("matplotlib.figure", "plot", "--plot")


def _confusion(axes: Any, predicted: Array, y: Array, labels: Sequence[Any]) -> None:
    counts = np.zeros((len(labels), len(labels)), int)
    np.add.at(counts, (y, predicted), 1)
    axes.imshow(counts, cmap="Blues", vmin=0)
    if len(labels) <= _MOST_TICKS:
        names = [str(label)[:16] for label in labels]
        slant = {"rotation": 45, "ha": "right"} if len("".join(names)) > 30 else {}
        axes.set_xticks(range(len(names)), names, parse_math=False, **slant)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        for row, column in np.argwhere(counts):
            colour = "white" if counts[row, column] > counts.max() / 2 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", c=colour, size=8)
    axes.set(xlabel="predicted class", ylabel="true class", title="test rows")


def _agreement(axes: Any, outputs: Array, y: Array) -> None:
    step = -(-len(y) // _MOST_POINTS)
    axes.plot(y[::step], outputs[::step], ".", alpha=0.6)
    axes.axline((y.min(), y.min()), slope=1, color="grey", linewidth=1)
    axes.set(xlabel="true value", ylabel="predicted value", title="test rows")


def run(path: str, history: History, tested: tuple[Array, Array] | None, labels: list[Any]) -> None:
    figure, axes = _figure(3 if tested else 2)
    history.plot(axes[:2])
    if tested and labels:
        _confusion(axes[2], tested[0].argmax(axis=1), tested[1], labels)
    elif tested:
        _agreement(axes[2], *tested)
    _save(figure, path)


def weights(path: str, layers: Sequence[Array]) -> None:
    shown = np.unique(np.linspace(0, len(layers) - 1, _MOST_PANELS).round().astype(int))
    figure, axes = _figure(len(shown))
    for own, layer in zip(axes, shown, strict=True):
        own.hist(layers[layer].ravel(), bins=50)
        own.set(xlabel="weight", ylabel="count", title=f"layer {layer}")
    _save(figure, path)


def findings(path: str, found: Mapping[str, Finding], rows: int | None) -> None:
    """A panel for each bound that applies, beside what it is to be compared with."""
    bounds = {name: each.bound for name, each in found.items() if each.bound}
    figure, axes = _figure(max(1, len(bounds)))
    if not bounds:
        axes[0].set_axis_off()
        axes[0].text(0.5, 0.5, "No bound applies to this model.", ha="center")
    for own, (name, bound) in zip(axes, bounds.items(), strict=False):
        points = {"bound": bound.log10}
        beside, value = (
            ("rows", rows) if name == "capacity" else ("real runs", found[name].observed)
        )
        if value and value > 0:
            points[beside] = np.log10(value)
        own.plot(list(points), list(points.values()), "o", markersize=9)
        own.margins(0.4)
        own.grid(axis="y", alpha=0.3)
        measure = "points shattered" if name == "capacity" else "squared gradient"
        status = status_in_words(bound)
        title = status if name == bound.status else f"{name} ({status})"
        own.set(ylabel=f"log10 of the {measure}", title=title)
    _save(figure, path)


def design(path: str, found: Design) -> None:
    figure, (axes,) = _figure(1)
    levels = range(len(found.widths))
    axes.bar_label(axes.bar(levels, found.exact_widths), [f"{each:,}" for each in found.widths])
    axes.set(xticks=levels, xlabel="level, from the inputs to the outputs", ylabel="units")
    axes.margins(y=0.1)
    _save(figure, path)


def proposals(path: str, found: Sequence[Proposal]) -> None:
    figure, (axes,) = _figure(1)
    names = [f"{'-'.join(map(str, p.design.widths))}, keep {p.design.keep:g}" for p in found]
    axes.barh(range(len(found)), [each.validation_loss for each in found], tick_label=names)
    axes.invert_yaxis()
    axes.set(xlabel="the pilot's validation loss")
    _save(figure, path)
