"""From the choice of a data set, or an upload and the options for reading it, to the data."""

import asyncio
import collections
import dataclasses
import functools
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
_SPLITS = {"groups": "rows that belong together", "time": "to score the latest rows"}
_NO_COLUMN = {"": "Detect", "none": "None"}


@dataclasses.dataclass(frozen=True)
class Upload:
    name: str
    content: bytes


def label(name: str, meaning: str) -> TagChild:
    return TagList(tags.code(f"--{name}"), tags.br(), meaning)


def uploader(name: str) -> TagChild:
    field = ui.input_file(name, None, accept=list(_tables.SUFFIXES), width="100%")
    return tags.div(field, class_="uploader", data_limit=limits.UPLOAD_BYTES)


def controls() -> TagChild:
    def option(name: str, meaning: str) -> TagChild:
        title, default = label(name, meaning), getattr(_tables.Options(), name)
        if name not in _tables.CHOICES:
            return ui.input_text(f"read_{name}", title, update_on="blur")
        choices = ({} if default else {"": "Detect"}) | {c: c for c in _tables.CHOICES[name]}
        return ui.input_select(f"read_{name}", title, choices)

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
            parts.pair(
                *(
                    ui.input_select(f"read_{n}", label(n, words), _NO_COLUMN)
                    for n, words in _SPLITS.items()
                )
            ),
            [
                ui.input_select(f"read_{name}", label(name, meaning), [], multiple=True)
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


def in_a_thread(function: Callable[..., Any]) -> tuple[Callable[..., None], Callable[[], Any]]:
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


def _read(upload: Upload, typed: dict[str, str]) -> _tables.Table:
    return data.read(upload.content, upload.name, options(typed))


def _encode(
    make: Callable[..., data.Data],
    table: _tables.Table,
    upload: Upload,
    target: str,
    task: str,
    columns: dict[str, Any],
    splits: dict[str, str],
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
    given = {role: place != "none" and names.get(place) for role, place in splits.items()}
    return make(table, names.get(target), task or None, **given)


def received(input: Inputs, name: str) -> Callable[[], Upload | str | None]:
    """The latest file of an `uploader`, or why it was refused."""
    upload = reactive.Value[Upload | str | None](None)

    @reactive.effect
    @reactive.event(input[name])
    def receive() -> None:
        file = input[name]()[0]
        path = Path(file["datapath"])
        upload.set(Upload(str(file["name"]), path.read_bytes()))
        path.unlink()

    @reactive.effect
    @reactive.event(input[f"{name}_too_large"])
    def refuse() -> None:
        upload.set(limits.UPLOAD_REFUSAL)

    return upload


def chosen_data(
    input: Inputs, make: Callable[..., data.Data], source: Callable[[], str] = lambda: UPLOAD
) -> Callable[[], data.Data | str | None]:
    """The data that `make` gives, or why they are refused, or None while there are none."""
    upload = received(input, "upload")
    read, table = in_a_thread(_read)
    encode, encoded = in_a_thread(functools.partial(_encode, make))

    @reactive.effect
    def start_reading() -> None:
        if isinstance(file := upload(), Upload):
            read(file, {name: input[f"read_{name}"]() for name in _OPTIONS})

    offered: list[dict[str, str]] = []
    asked: list[Any] = [None]

    @reactive.effect
    def start_encoding() -> None:
        with reactive.isolate():
            file = upload()
        if not isinstance(found := table(), _tables.Table) or not isinstance(file, Upload):
            return
        target = input.target()
        columns = {name: places for name in _COLUMNS if (places := input[f"read_{name}"]())}
        splits = {name: input[f"read_{name}"]() for name in _SPLITS}
        names = {str(place): name for place, name in enumerate(found.names)}
        targets = names if found.labels is None else {_OWN_LABELS: "The file's y"}
        if offered != [names, targets]:
            offered[:] = names, targets
            target, columns, splits = list(targets)[-1], {}, dict.fromkeys(_SPLITS, "")
            ui.update_select("target", choices=targets, selected=target)
            for name in _COLUMNS:
                ui.update_select(f"read_{name}", choices=names, selected=[])
            for name in _SPLITS:
                ui.update_select(f"read_{name}", choices=_NO_COLUMN | names, selected="")
        arguments = [found, file, target, input.task(), columns, splits]
        if asked[0] is not found or asked[1:] != arguments[1:]:  # not the echo of those updates
            asked[:] = arguments
            encode(*arguments)

    @reactive.calc
    def chosen() -> data.Data | str | None:
        if source() != UPLOAD:
            try:
                return data.built_in(source())
            except ValueError as error:
                return str(error)
        for stage in upload, table:
            if isinstance(result := stage(), str | None):
                return result
        outcome: data.Data | str | None = encoded()
        return outcome

    @render.ui
    def preview() -> TagChild:
        if not isinstance(upload(), Upload) or not isinstance(found := table(), _tables.Table):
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
