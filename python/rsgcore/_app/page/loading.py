"""From the choice of a data set, or an upload and the options for reading it, to the data."""

import asyncio
import collections
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from htmltools import TagChild, TagList, tags
from shiny import Inputs, reactive, render, ui

from ... import _tables
from .. import data, limits
from . import parts

UPLOAD = "upload"

_WAITING = "Choose a file: CSV, Excel, Parquet or NumPy."
_FLAGS = 'The flags are the controls above, most of them under "How to read the file".'
_OWN_LABELS = "own"
_PREVIEW = 3, 6, 24  # rows, columns and characters
# Under the names of the command line's flags, which the reader's messages use.
_OPTIONS = {
    "missing": "missing values",
    "decimal": "decimal mark",
    "dates": "order in a date",
    "delimiter": "such as tab",
    "encoding": "such as cp1252",
    "sheet": "name or number",
    "header": "row of names, or 0",
    "skip": "rows, as 5, 9",
    "na": "such as -999, ?",
}
_COLUMNS = {"ignore": "columns to leave out", "text": "columns of categories"}


@dataclasses.dataclass(frozen=True)
class _Upload:
    name: str
    content: bytes


def _label(name: str, meaning: str) -> TagChild:
    return TagList(tags.code(f"--{name}"), tags.br(), meaning)


def controls() -> TagChild:
    def option(name: str, meaning: str) -> TagChild:
        label, default = _label(name, meaning), getattr(_tables.Options(), name)
        if name not in _tables.CHOICES:
            return ui.input_text(f"read_{name}", label, update_on="blur")
        choices = ({} if default else {"": "Detect"}) | {c: c for c in _tables.CHOICES[name]}
        return ui.input_select(f"read_{name}", label, choices)

    tasks = {"": "Detect"} | {task: task.capitalize() for task in _tables.TASKS}
    return TagList(
        ui.output_ui("preview"),
        tags.div(
            ui.input_select("target", "Predict", []),
            ui.input_select("task", "Task", tasks),
            class_="pair",
        ),
        tags.details(
            tags.summary("How to read the file"),
            tags.div([option(*each) for each in _OPTIONS.items()], class_="pair"),
            [
                ui.input_select(f"read_{name}", _label(name, meaning), [], multiple=True)
                for name, meaning in _COLUMNS.items()
            ],
        ),
    )


def _row(name: str, text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"--{name} takes numbers of rows, not {text!r}")
    return int(text)


def options(typed: dict[str, str]) -> _tables.Options:
    given: dict[str, Any] = {name: text.strip() for name, text in typed.items() if text.strip()}
    for name in given.keys() & {"skip", "na"}:
        given[name] = [each.strip() for each in given[name].split(",")]
    if "skip" in given:
        given["skip"] = [_row("skip", each) for each in given["skip"]]
    if "header" in given:
        given["header"] = _row("header", given["header"])
    return _tables.Options(**given)


def _in_a_thread(function: Callable[..., Any]) -> tuple[Callable[..., None], Callable[[], Any]]:
    """How to call it, and its latest result: None until there is one, and a refusal as text."""

    def attempt(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except limits.REFUSALS as error:
            return str(error) or type(error).__name__

    @reactive.extended_task
    async def task(*arguments: Any) -> Any:
        return await asyncio.to_thread(attempt, *arguments)

    return task.invoke, lambda: task.result() if task.status() in ("success", "error") else None


def _read(upload: _Upload, typed: dict[str, str]) -> _tables.Table:
    return data.read(upload.content, upload.name, options(typed))


def _encode(
    table: _tables.Table, upload: _Upload, target: str, task: str, columns: dict[str, Any]
) -> data.Data:
    """The controls give columns by their places, from 0."""
    counts = collections.Counter(table.names)
    names = {str(i): n if counts[n] == 1 else str(i + 1) for i, n in enumerate(table.names)}
    if columns:
        chosen: dict[str, Any] = {
            option: [names[place] for place in places if place in names]
            for option, places in columns.items()
        }
        table = data.read(upload.content, upload.name, dataclasses.replace(table.options, **chosen))
    return data.from_table(table, names.get(target), task or None)


def chosen_data(input: Inputs) -> Callable[[], data.Data | str | None]:
    """The data, or why they are refused, or None while there are none."""
    upload = reactive.Value[_Upload | str | None](None)
    (read, table), (encode, encoded) = _in_a_thread(_read), _in_a_thread(_encode)

    @reactive.effect
    @reactive.event(input.upload)
    def receive() -> None:
        file = input.upload()[0]
        path = Path(file["datapath"])
        upload.set(_Upload(str(file["name"]), path.read_bytes()))
        path.unlink()

    @reactive.effect
    @reactive.event(input.too_large)
    def refuse() -> None:
        upload.set(limits.UPLOAD_REFUSAL)

    @reactive.effect
    def start_reading() -> None:
        if isinstance(received := upload(), _Upload):
            read(received, {name: input[f"read_{name}"]() for name in _OPTIONS})

    offered: list[dict[str, str]] = []
    asked: list[Any] = [None]

    @reactive.effect
    def start_encoding() -> None:
        with reactive.isolate():
            received = upload()
        if not isinstance(found := table(), _tables.Table) or not isinstance(received, _Upload):
            return
        target = input.target()
        columns = {name: places for name in _COLUMNS if (places := input[f"read_{name}"]())}
        names = {str(place): name for place, name in enumerate(found.names)}
        targets = names if found.labels is None else {_OWN_LABELS: "The file's y"}
        if offered != [names, targets]:
            offered[:] = names, targets
            target, columns = list(targets)[-1], {}
            ui.update_select("target", choices=targets, selected=target)
            for name in _COLUMNS:
                ui.update_select(f"read_{name}", choices=names, selected=[])
        arguments = [found, received, target, input.task(), columns]
        if asked[0] is not found or asked[1:] != arguments[1:]:  # not the echo of those updates
            asked[:] = arguments
            encode(*arguments)

    @reactive.calc
    def chosen() -> data.Data | str | None:
        if input.source() != UPLOAD:
            try:
                return data.built_in(input.source())
            except ValueError as error:
                return str(error)
        for stage in upload, table:
            if isinstance(result := stage(), str | None):
                return result
        outcome: data.Data | str | None = encoded()
        return outcome

    @render.ui
    def preview() -> TagChild:
        if not isinstance(upload(), _Upload) or not isinstance(found := table(), _tables.Table):
            return None
        rows, columns, length = _PREVIEW
        head, *cells = (
            [cell[:length] for cell in row[:columns]] for row in (found.names, *found.head(rows))
        )
        return parts.table(head, cells)

    @render.ui
    def data_notes() -> TagChild:
        if (found := chosen()) is None:
            return parts.note("Reading the file." if upload() else _WAITING)
        show: Callable[[str], TagChild]
        if isinstance(found, str):
            text, show = found, parts.refusal
        else:
            outputs = f"{found.outputs:,} classes" if found.classifies else "a regression"
            sizes = f"{found.inputs:,} inputs and {outputs}."
            text, show = " ".join([sizes, *map(parts.sentence, found.notes)]), parts.note
        return TagList(show(text), parts.note(_FLAGS) if " --" in text else None)

    return chosen
