"""The results on the Train tab."""

from collections.abc import Mapping

import numpy as np
from htmltools import TagChild, TagList, tags

from ..._design._design import in_words
from ..recipe import Recipe
from ..training import Progress
from . import charts, parts

Runs = Mapping[str, tuple[Recipe, Progress]]  # by the design's name

_STROKES = {"measured": "dashed", "published": "dotted"}
_GREY = "#444444"


def state(recipe: Recipe, progress: Progress) -> TagChild:
    done, planned = (
        progress.points[-1].updates if progress.points else 0,
        recipe.settings.iterations,
    )
    words = (progress.ending or progress.doing).capitalize()
    if progress.ending == "stopped" and done == planned:
        words = "Finished"
    count = f": {done:,} of {planned:,} updates" if progress.points else ""
    messages = [parts.note(parts.sentence(each)) for each in progress.messages]
    if progress.ending == "failed":
        messages[0] = parts.refusal(progress.messages[0])
    return TagList(
        tags.p(tags.b(words, count, class_="state"), tags.br(), _about(recipe)),
        tags.div(tags.div(style=f"width: {100 * done / planned:.1f}%"), class_="share wide"),
        _figures(progress),
        messages,
    )


def _about(recipe: Recipe) -> str:
    return f"{in_words(recipe.choices.solve())}, on {recipe.data.name}"


def _figures(progress: Progress) -> TagChild:
    if not progress.points:
        return None
    last = progress.points[-1]
    figures = {
        "held-out accuracy": None if last.accuracy is None else f"{last.accuracy:.1%}",
        "held-out loss": f"{last.held_out_loss:.3g}",
        "training loss": f"{last.loss:.3g}",
        "learning rate": f"{progress.learning_rate:.3g}",
    }
    items = [tags.div(tags.dd(value), tags.dt(name)) for name, value in figures.items() if value]
    return tags.dl(items, class_="scores")


def _names(runs: Runs) -> list[tuple[TagChild, str, str]]:
    return [(name, parts.COLOURS[name], "solid") for name in runs if parts.PINNED in runs]


def _longest(runs: Runs) -> int:
    return max(recipe.settings.iterations for recipe, _ in runs.values())


def losses(runs: Runs) -> TagChild:
    lines = []
    for name, (_, progress) in runs.items():
        points, colour = progress.points, parts.COLOURS[name]
        updates = [point.updates for point in points]
        lines.append(charts.Line(updates, [point.loss for point in points], colour))
        lines.append(charts.Line(updates, [p.held_out_loss for p in points], colour, "dashed"))
    keys = [("training, under dropout", _GREY, "solid"), ("held out", _GREY, "dashed")]
    return TagList(
        charts.chart(lines, ("updates", "squared loss"), log_x=False, span=(0, _longest(runs))),
        charts.legend([*_names(runs), *keys]),
    )


def gradients(runs: Runs) -> TagChild:
    lines, span = [], (1, _longest(runs) + 1)
    counts, drawn = np.geomspace(*span, 40), {}
    for name, (_, progress) in runs.items():
        colour, (places, means) = parts.COLOURS[name], progress.mean_gradients()
        norms = [point.gradient_norm2 for point in progress.points]
        lines += [charts.Line(places, norms, colour, "faint"), charts.Line(places, means, colour)]
        for status, ceiling in progress.ceilings.items():
            if ceiling.bound:
                lines.append(charts.Line(counts, ceiling.at(counts), colour, _STROKES[status]))
                drawn[status] = (f"{status} bound", _GREY, _STROKES[status])
    keys = [("at N", "#999999", "faint"), ("mean up to N", _GREY, "solid"), *drawn.values()]
    return TagList(
        charts.chart(lines, ("iterations, N", "squared gradient"), log_x=True, span=span),
        charts.legend([*_names(runs), *keys]),
    )


def verdicts(progress: Progress) -> TagChild:
    """Each bound beside the mean that it is about, for the iterations so far."""
    if not progress.points:
        return None
    count, mean = (column[-1] for column in progress.mean_gradients())
    items = [tags.li(f"Up to N = {count:,}, the mean squared gradient is ", tags.b(f"{mean:.3g}"))]
    for status, ceiling in progress.ceilings.items():
        if ceiling.bound is None:
            words = f" Does not apply. {parts.sentence(ceiling.reason)}"
            items.append(tags.li(parts.badge(status), words))
            continue
        value, words = ceiling.at(count), f", by {ceiling.bound.source}."
        if mean > value:
            words += " This run exceeds it."
        elif value >= progress.points[0].gradient_norm2:
            words += " That is above the gradient at the start, so it says nothing."
        if status == "measured" and ceiling.iterations < count - 1:
            words += f" Its constants are from the first {ceiling.iterations:,} updates."
        items.append(tags.li(parts.badge(status), " ", tags.b(f"{value:.3g}"), words))
    items.append(tags.li(parts.badge("proved"), " There is none for a network with hidden layers."))
    return tags.ul(items, class_="verdicts")
