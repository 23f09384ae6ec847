"""From the Design tab's controls to its results."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable

from htmltools import TagChild, tags
from shiny import Inputs, reactive, render, ui

from ..._design import Design
from ..._design._design import in_words
from .. import limits, theory
from ..choices import Choices, criterion, slider_place
from ..data import Data
from . import design_view, parts
from .parts import CURRENT, PINNED

PIN = "Pin this design to compare"


def side_by_side(views: dict[str, TagChild]) -> TagChild:
    """The designs are named only if there are two."""
    if len(views) == 1:
        return views[CURRENT]
    return tags.div(
        [tags.div(tags.h3(parts.named(name)), view) for name, view in views.items()],
        class_="compared",
    )


class Designs:
    """One visitor's: that of the controls, and perhaps one that was pinned to compare it with."""

    def __init__(self, input: Inputs) -> None:
        self._input = input
        self.pinned = reactive.Value[Choices | None](None)

    def current(self) -> Choices:
        values = {field.name: self._input[field.name]() for field in dataclasses.fields(Choices)}
        values.update({name: criterion(values[name]) for name in theory.RANGES})
        return Choices(**values)

    def all(self) -> dict[str, Choices]:
        pinned = self.pinned()
        return {CURRENT: self.current()} | ({PINNED: pinned} if pinned else {})

    def each(self, view: Callable[[str, Choices], TagChild]) -> TagChild:
        return side_by_side(
            {
                name: parts.or_refusal(functools.partial(view, name, choices))
                for name, choices in self.all().items()
            }
        )


def _solved(choices: Choices) -> Design | None:
    try:
        return choices.solve()
    except limits.REFUSALS:
        return None


def connect(input: Inputs, designs: Designs, data: Callable[[], Data | str | None]) -> None:
    def goal() -> theory.Goal:
        return theory.Goal(**{f.name: input[f.name]() for f in dataclasses.fields(theory.Goal)})

    def of_each(view: Callable[[Choices, Design], TagChild]) -> TagChild:
        """Why a design is impossible is said once, where it would be drawn."""
        return designs.each(
            lambda _, choices: (
                view(choices, design) if (design := _solved(choices)) else parts.note("No design.")
            )
        )

    @render.ui
    def summary() -> TagChild:
        return [
            tags.span(
                parts.named(name) if designs.pinned() else None,
                " ",
                in_words(design) if (design := _solved(choices)) else "No such network",
            )
            for name, choices in designs.all().items()
        ]

    @render.ui
    def network() -> TagChild:
        solved = filter(None, map(_solved, designs.all().values()))
        widest = max((max(design.widths) for design in solved), default=1)
        return designs.each(
            lambda name, each: design_view.network(each, each.solve(), parts.COLOURS[name], widest)
        )

    @render.ui
    def budget() -> TagChild:
        return of_each(lambda each, design: design_view.budget(theory.stages(each, design, goal())))

    @render.ui
    def terms() -> TagChild:
        def view(choices: Choices, design: Design) -> TagChild:
            stage = theory.stages(choices, design, goal())[-1]
            bound = functools.partial(theory.gradient_bound, choices, design, stage.learning_rate)
            asked = bound(stage.budget.iterations, stage.budget.batch_size)
            return design_view.terms(asked, bound(input.iterations(), input.batch_size()))

        return of_each(view)

    @render.ui
    def capacity() -> TagChild:
        return of_each(lambda _, design: design_view.capacity(theory.capacity(design, goal())))

    @render.ui
    def widths() -> TagChild:
        return parts.or_refusal(
            lambda: design_view.sweep(theory.sweep(designs.current(), input.sweep()))
        )

    @reactive.effect
    @reactive.event(input.pin)
    def pin() -> None:
        choices = designs.current()
        if not designs.pinned() and not _solved(choices):
            ui.notification_show("No network meets these criteria, so there is none to pin.")
            return
        designs.pinned.set(None if designs.pinned() else choices)
        label = "Forget the pinned design" if designs.pinned() else PIN
        ui.update_action_button("pin", label=label)

    @reactive.effect
    @reactive.event(data)
    def fit_to_the_data() -> None:
        if not isinstance(chosen := data(), Data):
            return
        for name, choices in designs.all().items():
            with contextlib.suppress(*limits.REFUSALS):  # which Train reports
                suited = choices if chosen.classifies else choices.for_values()
                fitted = suited.fitted(chosen.inputs, chosen.outputs)
                if name == PINNED:
                    designs.pinned.set(fitted)
                elif fitted != choices:
                    _show(fitted)


def _show(choices: Choices) -> None:
    for name in ("input_width", "output_width", "keep"):
        ui.update_numeric(name, value=getattr(choices, name))
    for name in ("phi", "psi", "phi_last"):
        ui.update_slider(name, value=slider_place(getattr(choices, name)))
