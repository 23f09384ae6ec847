"""The controls and the results on the Fit tab."""

import math
from typing import Any

from htmltools import Tag, TagChild, TagList, tags
from shiny import module, ui

from ..._support._arrays import Array
from ..._workflow import _report
from ..._workflow._table_model import TableModel
from ..fitting import EFFORTS, Predictions
from ..training import Progress
from . import charts, loading, parts

NAME = "fit"  # which its ids start with

_SCORES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "log_loss": "Log loss",
    "auc": "AUC",
    "r2": "R²",
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
}
_LEVELS = {"": "None", "0.5": "50%", "0.8": "80%", "0.9": "90%", "0.95": "95%", "0.99": "99%"}


@module.ui
def tab() -> Tag:
    controls = tags.aside(
        tags.h2("Table"),
        loading.uploader("upload"),
        loading.controls(),
        ui.output_ui("data_notes"),
        tags.h2("Fit"),
        parts.pair(
            ui.input_select("effort", "Effort", EFFORTS, selected="1"),
            ui.input_numeric("seed", "Seed", 0, min=0),
        ),
        parts.pair(
            ui.input_action_button("start", "Fit", class_="btn-primary"),
            ui.input_action_button("stop", "Stop", disabled=True),
        ),
        ui.output_ui("refusal"),
    )
    new_rows = parts.card(
        "Predict another file",
        loading.uploader("new"),
        parts.pair(
            ui.input_select("level", "Intervals, for values", _LEVELS, selected="0.9"),
            ui.input_text(
                "new_encoding", loading.label("encoding", "such as cp1252"), update_on="blur"
            ),
        ),
        ui.output_ui("predicted"),
        wide=True,
    )
    results = tags.div(
        parts.card("The model", ui.output_ui("state"), ui.output_ui("scores"), wide=True),
        parts.card("Predicted against true", ui.output_ui("agreement")),
        parts.card("What matters", ui.output_ui("importance")),
        new_rows,
        class_="panels",
    )
    return tags.div(controls, results, class_="tab")


def state(name: str, progress: Progress) -> TagChild:
    messages = [parts.note(parts.sentence(each)) for each in progress.messages]
    if progress.ending == "failed":
        messages[0] = parts.refusal(progress.messages[0])
    words = "Finished" if progress.model else (progress.ending or progress.doing).capitalize()
    return TagList(
        tags.p(tags.b(words, class_="fit-state"), f", on {name}"),
        tags.div(tags.div(style=f"width: {100 * progress.share:.1f}%"), class_="share wide"),
        messages,
    )


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return (
            "-"
            if math.isnan(value)
            else f"{value:,.0f}"
            if 1e4 <= abs(value) < 1e12
            else f"{value:.4g}"
        )
    return "" if value is None else str(value)


def scores(model: TableModel, notes: tuple[str, ...]) -> TagChild:
    rows = [
        [words, _cell(model.score[kind]), _cell(model.baseline[kind])]
        for kind, words in _SCORES.items()
        if kind in model.score
    ]
    return TagList(
        parts.table(["On held-out rows", "The model", "Ignoring the inputs"], rows),
        [tags.p(parts.sentence(note)) for note in notes],
        tags.div(ui.download_button("model", "Download the model"), class_="downloads"),
    )


def agreement(model: TableModel, outputs: Array, y: Array) -> Tag:
    return charts.drawn(
        lambda axes: _report.draw_predictions(axes, outputs, y, model.labels),
        "predicted against true, on held-out rows",
    )


def importance(model: TableModel) -> Tag:
    return charts.drawn(
        lambda axes: _report.draw_importance(axes, model), _report.what_matters(model)
    )


def predicted(found: Predictions) -> TagChild:
    return TagList(
        parts.table(found.names, [list(map(_cell, row)) for row in found.first_rows]),
        parts.note(f"{found.rows:,} rows. ", " ".join(map(parts.sentence, found.notes))),
        tags.div(ui.download_button("predictions", "Download the predictions"), class_="downloads"),
    )
