"""The results on the Design tab."""

import itertools
import math

import numpy as np
from htmltools import Tag, TagAttrs, TagChild, TagList, tags

from ..._design import Design
from ..._design._design import in_words
from ..._support._logarithms import from_log10, shown
from ..._support._text import counted
from ...bounds import Bound
from .. import theory
from ..choices import Choices
from . import charts, parts

_TERMS = {
    "gap": "Initial gap",
    "hidden_noise": "Hidden layers' noise",
    "output_noise": "Output layer's noise",
}
_SWEPT = {"phi": "Φ", "psi": "Ψ", "phi_last": "last layer's Φ", "phi_fit": "fit's Φ"}
_LAYER_COLOURS = ("#0b6bb3", "#c25400", "#1a8754", "#8e44ad", "#b08900", "#d6336c", "#0c8599")


def drawing(design: Design, colour: str, widest: int) -> Tag:
    """Each layer's height is in proportion to its width, and its dark part to the keep rate."""
    count = len(design.widths)
    heights = [max(100 * width / widest, 0.6) for width in design.widths]
    places = [100 * (level + 0.5) / count for level in range(count)]
    half = min(3, 18 / count)
    shapes = []
    for (left, below), (right, above) in itertools.pairwise(zip(places, heights, strict=True)):
        corners = [(left, -below), (right, -above), (right, above), (left, below)]
        points = " ".join(f"{x:.2f},{50 + y / 2:.2f}" for x, y in corners)
        shapes.append(Tag("polygon", points=points, opacity="0.1"))
    for level, (place, height) in enumerate(zip(places, heights, strict=True)):
        kept = height * (design.keep if level < count - 1 else 1)
        for size, kind, opacity in (height, "layer", 0.35), (kept, "kept", 1):
            box = {
                "x": place - half,
                "y": 50 + height / 2 - size,
                "width": 2 * half,
                "height": size,
            }
            sizes: TagAttrs = {name: f"{value:.3f}" for name, value in box.items()}
            shapes.append(Tag("rect", sizes, class_=kind, opacity=opacity))
    view: TagAttrs = {"viewBox": "0 0 100 100", "preserveAspectRatio": "none", "fill": colour}
    return tags.div(
        Tag("svg", view, shapes, role="img", aria_label=in_words(design)),
        tags.div([tags.span(counted(width)) for width in design.widths], class_="widths"),
        class_="drawing",
    )


def network(choices: Choices, design: Design, colour: str, widest: int) -> TagChild:
    notes: list[TagChild] = [parts.note(each) for each in design.notes]
    if choices.implies_phi_last:
        settled = f" = {design.phi_last:.3g}, and the last hidden layer is as wide as the input."
        start = f"At depth {choices.depth} the other choices settle "
        notes.append(parts.note(start, parts.symbol("phi_last"), settled))
    return TagList(
        drawing(design, colour, widest),
        parts.note(
            f"{counted(design.parameters)} parameters. Heights are to scale, and dark is the "
            "share that a step keeps."
        ),
        notes,
    )


def budget(stages: list[theory.Stage]) -> TagChild:
    rows = []
    for stage in stages:
        asked = stage.budget
        sizes = asked.batch_size, asked.iterations, max(asked.batch_size, asked.samples)
        rows.append([stage.name, *map(counted, sizes), f"{stage.learning_rate:.3g}"])
    sources = " and ".join(dict.fromkeys(stage.budget.source for stage in stages))
    return TagList(
        parts.table(["Stage", "Batch size", "Iterations", "Samples", "Rate"], rows),
        parts.note(parts.badge(stages[-1].budget.status), f" {sources}."),
    )


def terms(asked: Bound, planned: Bound) -> TagChild:
    """At the theorem's own sizes, and at those on the Train tab."""

    def cell(bound: Bound, term: str) -> Tag:
        share = 100 * from_log10(bound.log10_terms[term] - bound.log10)
        bar = tags.div(tags.div(style=f"width: {share:.1f}%"), class_="share")
        return tags.div(shown(bound.log10_terms[term]), bar, title=f"{share:.1f}% of the bound")

    rows: list[list[TagChild]] = [
        [label, cell(asked, term), cell(planned, term)] for term, label in _TERMS.items()
    ]
    rows.append([tags.b("Bound"), *(tags.b(shown(each.log10)) for each in (asked, planned))])
    return TagList(
        parts.table(["Term", "Theory's sizes", "Your sizes"], rows),
        parts.note(parts.badge(asked.status), f" {asked.source}, at the theory's rate."),
    )


def capacity(bound: Bound) -> TagChild:
    points = counted(math.floor(bound.value)) if 100 < bound.value < 1e9 else shown(bound.log10)
    return TagList(
        tags.p(tags.b(points, class_="headline"), " points"),
        parts.note(parts.badge(bound.status), f" {bound.source}."),
    )


def sweep(found: theory.Sweep) -> TagChild:
    if np.isnan(found.widths).all():
        return parts.refusal("no network meets the other criteria anywhere in this range")
    *hidden, outputs = found.widths.T
    lines: list[charts.Line] = []
    names = []
    for level, widths in enumerate(hidden):
        twins = [i for i, each in enumerate(hidden) if np.allclose(each, widths, equal_nan=True)]
        if twins[0] == level:
            colour = _LAYER_COLOURS[len(lines) % len(_LAYER_COLOURS)]
            lines.append(charts.Line(found.values, widths, colour))
            names.append(f"hidden {', '.join(str(twin + 1) for twin in twins)}")
    lines.append(charts.Line(found.values, outputs, "#333333", "dashed"))
    labels = _SWEPT[found.criterion], "width"
    span = found.values[0], found.values[-1]
    keys: list[tuple[TagChild, str, str]] = [
        (name, line.colour, line.stroke)
        for name, line in zip([*names, "output"], lines, strict=True)
    ]
    return TagList(
        charts.chart(lines, labels, log_x=True, span=span, mark=found.present),
        None if found.matters else parts.note("This criterion has no part in this design."),
        charts.legend(keys + [("this design", "#555555", "faint")] * (found.present is not None)),
    )
