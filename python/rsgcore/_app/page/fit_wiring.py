"""From the Fit tab's controls to a model, its pictures, and its predictions."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from htmltools import TagChild, tags
from shiny import Inputs, Outputs, Session, module, reactive, render, ui

from ..._workflow._table_model import TableModel, load
from .. import data, fitting, limits
from ..jobs import Job, Jobs
from ..recipe import MODEL_FILE
from ..training import Progress
from . import fit_view, loading, parts
from .running import polled


@dataclasses.dataclass(frozen=True, eq=False)
class _Result:
    order: fitting.Order
    progress: Progress
    model: TableModel


def _predict(
    model: TableModel, upload: loading.Upload, encoding: str, level: str
) -> fitting.Predictions:
    options = loading.options({"encoding": encoding})
    wanted = float(level) if level and not model.labels else None
    return fitting.predictions(model, upload.content, upload.name, options, wanted)


@module.server
def connect(input: Inputs, output: Outputs, session: Session, everyones: Jobs) -> None:
    chosen = loading.chosen_data(input, data.problem_of)
    new = loading.received(input, "new")
    predict, predictions = loading.in_a_thread(_predict)
    running = reactive.Value[tuple[fitting.Order, Job] | None](None)
    progress, result = reactive.Value[Progress | None](None), reactive.Value[_Result | None](None)
    busy, refused = reactive.Value(False), reactive.Value[str | None](None)

    @session.on_ended
    def leave() -> None:
        with reactive.isolate():
            if run := running():
                run[1].abandon()

    @reactive.effect
    @reactive.event(input.start)
    def start() -> None:
        if busy():
            return
        try:
            if not isinstance(found := chosen(), data.Data) or found.problem is None:
                raise ValueError("there is no table to fit yet: see under Table")
            order = fitting.Order(found.name, found.problem, input.effort(), input.seed())
            running.set((order, everyones.start([order])[0]))
        except limits.REFUSALS as error:
            refused.set(str(error))
            return
        refused.set(None)
        result.set(None)
        busy.set(True)

    @reactive.effect
    @reactive.event(input.stop)
    def stop() -> None:
        if run := running():
            run[1].stop()

    @reactive.effect
    def enable() -> None:
        ui.update_action_button("start", disabled=busy())
        ui.update_action_button("stop", disabled=not busy())

    def look() -> bool:
        run = running()
        assert run is not None
        progress.set(now := run[1].progress)
        if now.ending and now.model:
            result.set(_Result(run[0], now, load(now.model)))
        return bool(now.ending)

    polled(busy, look)

    @reactive.effect
    def start_predicting() -> None:
        if (done := result()) and isinstance(upload := new(), loading.Upload):
            predict(done.model, upload, input.new_encoding(), input.level())

    @render.ui
    def refusal() -> TagChild:
        return refused() and parts.refusal(refused())

    @render.ui
    def state() -> TagChild:
        if (run := running()) and (now := progress()):
            return fit_view.state(run[0].name, now)
        return parts.note("Choose a table and the column to predict, and press Fit.")

    @render.ui
    def scores() -> TagChild:
        if not (done := result()):
            return None
        return fit_view.scores(done.model, done.model.notes[len(done.order.problem.notes) :])

    blank = tags.div("Drawn once it is fitted", class_="blank")

    @render.ui
    def agreement() -> TagChild:
        done = result()
        return fit_view.agreement(done.model, *done.progress.held_out) if done else blank

    @render.ui
    def importance() -> TagChild:
        return fit_view.importance(done.model) if (done := result()) else blank

    @render.ui
    def predicted() -> TagChild:
        if not result() or new() is None:
            return parts.note("Fit a model, and choose a file that has its columns.")
        found: Any = new() if isinstance(new(), str) else predictions()
        if isinstance(found, str):
            return parts.refusal(found)
        return fit_view.predicted(found) if found else parts.note("Predicting.")

    @render.download_button(filename=MODEL_FILE)
    def model() -> Iterator[bytes]:
        if (done := result()) and done.progress.model:
            yield done.progress.model

    @session.output(id="predictions")
    @render.download_button(filename=fitting.PREDICTIONS_FILE)
    def download() -> Iterator[bytes]:
        yield predictions().csv
