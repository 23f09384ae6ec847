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
from .._workflow import _report
from .._workflow._table_model import TableModel
from ..bounds import Finding
from ..bounds._proved.findings import status_in_words
from . import _output

_FORMATS = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}  # and how each file starts
_MOST_PANELS = 8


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


def run(path: str, history: History, tested: tuple[Array, Array] | None, labels: list[Any]) -> None:
    figure, axes = _figure(3 if tested else 2)
    history.plot(axes[:2])
    if tested:
        _report.draw_predictions(axes[2], *tested, labels)
        axes[2].set(title="test rows")
    _save(figure, path)


def predictions(path: str, outputs: Array, y: Array, labels: Sequence[Any]) -> None:
    figure, (axes,) = _figure(1)
    _report.draw_predictions(axes, outputs, y, labels)
    _save(figure, path)


def table_model(
    path: str, model: TableModel, scored: tuple[Array, Array] | None = None, rows: str = ""
) -> None:
    figure, axes = _figure(2 if scored else 1)
    _report.draw_importance(axes[-1], model)
    axes[-1].set(title="what matters")
    if scored:
        _report.draw_predictions(axes[0], *scored, model.labels)
        axes[0].set(title=f"{rows} rows")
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
