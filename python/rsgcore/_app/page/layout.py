"""The controls, and the places for results."""

from pathlib import Path
from typing import Any

from htmltools import Tag, tags
from shiny import ui

from ...datasets import _named
from .. import choices, limits, theory
from ..recipe import Settings
from . import designing, fit_view, loading, parts

STATIC = Path(__file__).resolve().parent / "static"

_CRITERIA = {
    "phi": (
        "Lower layers",
        "One over the product of keep and three neighbouring widths: smaller gives wider layers.",
    ),
    "psi": (
        "Lower layers",
        "Times the pretraining goal, it is one over the product of keep and three widths.",
    ),
    "alpha": ("Pretraining goal", "The squared gradient that each hidden layer is pretrained to."),
    "phi_last": (
        "Last layer",
        "Keep divided by the last two widths: smaller widens the last hidden layer.",
    ),
    "phi_fit": ("Fit", "Keep squared over the output width, which settles what you left empty."),
    "initial_alpha": (
        "Untrained layers",
        "The squared gradient that the bounds assume of each hidden layer, which moves no width.",
    ),
}
_SOLVES = "input.output_width == null || input.keep == null"
_SHOWN_IF = {
    "phi": "!input.pretrain && input.depth > 2",
    "psi": "input.pretrain && input.depth > 2",
    "alpha": "input.pretrain",
    "phi_last": "input.depth % 3 != 1",
    "phi_fit": _SOLVES,
    "initial_alpha": "!input.pretrain",
}
_SWEEPS = {
    "lower": "Vary the lower layers' criterion",
    "phi_last": "Vary the last layer's",
    "phi_fit": "Vary the fit's",
    "square_root": "Vary all: last = √Φ, fit = 10 last",
    "cube_root": "Vary all: last = ∛Φ, fit = 10 last",
}
_RATES = {
    "bound": "Within the measured bound",
    "auto": "Chosen by pilot runs",
    "given": "My own",
}


def _number(name: str, label: str, defaults: object, **more: Any) -> Tag:
    return ui.input_numeric(name, label, getattr(defaults, name), **more)


def _criterion(name: str) -> Tag:
    (title, meaning), (lowest, highest) = _CRITERIA[name], theory.RANGES[name]
    place = choices.slider_place(getattr(choices.Choices(), name))
    label = tags.span(f"{title}: ", parts.symbol(name), " = ", tags.b(class_="value"))
    slider = ui.input_slider(name, label, lowest, highest, place, step=choices.CRITERION_STEP)
    return ui.panel_conditional(_SHOWN_IF[name], slider, parts.note(meaning), class_="criterion")


def _design_controls() -> Tag:
    start = choices.Choices()
    return tags.aside(
        tags.h2("Network"),
        parts.pair(
            _number("depth", "Depth", start, min=2, max=limits.DEPTH),
            _number("keep", "Keep rate", start, min=0.05, max=1, step=0.05),
            _number("input_width", "Input width", start, min=1),
            _number("output_width", "Output width", start, min=1),
        ),
        parts.note("Empty the keep rate or the output width, and the criteria choose it."),
        ui.panel_conditional(
            "input.output_width == null && input.keep == null && input.depth % 3 != 1",
            ui.input_checkbox("transferable", "Transferable", start.transferable),
            parts.note("Every site gets the same widths. Otherwise they are as even as can be."),
        ),
        ui.input_switch("pretrain", "Pretrain the hidden layers", start.pretrain),
        tags.h2("Goodness criteria"),
        *map(_criterion, _CRITERIA),
        ui.input_action_button("pin", designing.PIN, width="100%"),
    )


def _goal_controls() -> Tag:
    goal = theory.Goal()
    return tags.div(
        _number("epsilon", "Gradient, ε", goal, min=0, step=0.01),
        _number("delta", "Failure, δ", goal, min=0, max=1, step=0.01),
        _number("runs", "Runs", goal, min=1),
        _number("epochs", "Epochs", goal, min=1),
        class_="four",
    )


def _design_results() -> Tag:
    return tags.div(
        parts.card("The network", ui.output_ui("network")),
        parts.card(
            "How the widths move",
            ui.input_select("sweep", None, _SWEEPS, width="100%"),
            ui.output_ui("widths"),
        ),
        parts.card(
            "What the theory asks for",
            ui.output_ui("budget"),
            _goal_controls(),
            parts.note(
                "The best of the runs is to reach a squared gradient of ε, and may fail with "
                "probability δ. An epoch is a pass over the samples. Real runs usually "
                "need far less than the theory asks."
            ),
        ),
        parts.card(
            "The bound on the squared gradient",
            ui.output_ui("terms"),
            parts.note(
                "The gap's term falls with the iterations, and the noise with the batch size. Your "
                "sizes are those on the Train tab."
            ),
        ),
        parts.card(
            "Capacity",
            ui.output_ui("capacity"),
            _number("max_norm", "Largest norm of a unit's weights", theory.Goal(), min=0, step=0.1),
            parts.note(
                "How many points in [0, 1] these widths can shatter at margin 1, with ReLU or tanh "
                "units: it does not cover sigmoids. It says something if you have more rows."
            ),
        ),
        parts.card(
            "What the labels mean",
            [tags.p(parts.badge(name), " ", words) for name, words in parts.STATUSES.items()],
            parts.note("No bound is proved for a network with hidden layers."),
        ),
        class_="panels",
    )


def _train_controls() -> Tag:
    start, sources = Settings(), {name: name for name in _named.on_disk()}
    return tags.aside(
        tags.h2("Data"),
        ui.input_select("source", "Data set", sources | {loading.UPLOAD: "Upload a table"}),
        ui.panel_conditional(
            f"input.source == '{loading.UPLOAD}'",
            loading.uploader("upload"),
            loading.controls(),
        ),
        ui.output_ui("data_notes"),
        tags.h2("Run"),
        parts.pair(
            _number("iterations", "Iterations", start, min=1, max=limits.ITERATIONS),
            _number("batch_size", "Batch size", start, min=1, max=limits.BATCH_SIZE),
        ),
        ui.input_select("rate_rule", "Learning rate", _RATES),
        parts.pair(
            _number("seed", "Seed", start, min=0),
            ui.panel_conditional(
                "input.rate_rule == 'given'", ui.input_numeric("rate", "Rate", 0.5, min=0, step=0.1)
            ),
        ),
        parts.pair(
            ui.input_action_button("train", "Train", class_="btn-primary"),
            ui.input_action_button("stop", "Stop", disabled=True),
        ),
        ui.output_ui("train_refusal"),
    )


def _train_results() -> Tag:
    return tags.div(
        parts.card("The run", ui.output_ui("states"), ui.output_ui("downloads"), wide=True),
        parts.card("Loss", ui.output_ui("losses")),
        parts.card("Gradient against the bound", ui.output_ui("gradients")),
        parts.card(
            "The bounds",
            ui.output_ui("verdicts"),
            parts.note(
                "They are on the squared projected gradient where a run stops, if it stops at a "
                "random one of N iterations. The mean along this run estimates that."
            ),
            wide=True,
        ),
        parts.card("The Python lines that repeat it", ui.output_ui("scripts"), wide=True),
        class_="panels",
    )


def page(_: object) -> Tag:
    """For each request, since data sets may have come."""
    return ui.page_fluid(
        ui.head_content(
            tags.link(rel="stylesheet", href="static/page.css"),
            tags.link(rel="icon", href="data:,"),
            tags.script(src="static/page.js", defer=True),
        ),
        ui.busy_indicators.use(spinners=False, pulse=False, fade=False),
        tags.header(
            tags.h1("rsgcore"), ui.panel_conditional("input.tab != 'Fit'", ui.output_ui("summary"))
        ),
        ui.navset_underline(
            ui.nav_panel("Design", tags.div(_design_controls(), _design_results(), class_="tab")),
            ui.nav_panel("Train", tags.div(_train_controls(), _train_results(), class_="tab")),
            ui.nav_panel("Fit", fit_view.tab(fit_view.NAME)),
            id="tab",
        ),
        title="rsgcore",
        lang="en",
    )
