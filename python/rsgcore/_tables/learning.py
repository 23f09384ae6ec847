"""Deciding from a table what a model's inputs and targets are."""

from collections.abc import Sequence

from .._support import _arguments
from . import cells, columns, description, encoding, weights
from .description import Description
from .options import TableError
from .table import Table
from .targets import TASKS, labels_of


def _chosen_inputs(
    table: Table, taken: Sequence[int], texts: set[int], notes: list[str]
) -> dict[int, columns.Encoding]:
    left_out = description.ignored(table).union(taken)
    free = [column for column in range(len(table.names)) if column not in left_out]
    chosen = {}
    for column in free:
        name = table.names[column]
        if len(same := [i for i in table.matches(name) if i in taken or i not in left_out]) > 1:
            raise table.repeated(same)
        if table.matrix is not None and column not in texts:
            chosen[column] = columns.NUMBER
        elif found := columns.chosen(table, column, column in texts, notes):
            chosen[column] = found
    if not chosen:
        cause = notes[-1] if free else "If its rows are split wrongly, pass --delimiter."
        raise TableError(f"{table.name} has no column left for inputs. {cause}".rstrip("."))
    return chosen


def _flagged(table: Table, holder: Table, option: str) -> tuple[set[int], set[int]]:
    """The columns that a flag names, in the table and in that of the targets."""
    own: set[int] = set()
    theirs: set[int] = set()
    for name in getattr(table.options, option):
        here, there = table.select(name), holder.matches(name) if holder.named else []
        own.update(here if here or there else [table.find(name, option)])
        theirs.update(there)
    return own, own if holder is table else theirs


def _target_columns(holder: Table, targets: Sequence[str], left_out: set[int]) -> list[int]:
    aims: list[int] = []
    for name in targets:
        found = [column for column in holder.select(name) if column not in left_out]
        aim = found[0] if len(found) == 1 else holder.find(name, "target")
        if aim in left_out or aim in aims:
            raise TableError(f"--target {name!r} is given twice, or to --ignore too")
        aims.append(aim)
    if not (aims := aims or [i for i in range(len(holder.names)) if i not in left_out]):
        raise TableError(f"--ignore leaves no column of {holder.name}")
    return aims


def examples(
    table: Table,
    targets: Sequence[str] = (),
    *,
    labels: Table | None = None,
    task: str | None = None,
    weight: str | None = None,
) -> encoding.Examples:
    """Learn the encodings from this table. `task` is one of `TASKS`, or None to infer it.

    The targets are the columns named, or a second table of `labels`, or an NPZ file's y. With
    `labels`, the names are of its columns. `weight` names the table's column of sample weights.
    """
    if task is not None:
        _arguments.choice("--task", task, TASKS)
    targets = _arguments.each("--target", targets, _arguments.text)
    apart = None
    if labels is not None or not targets:
        apart = encoding.labels_beside(table, labels, task != TASKS[1] and not targets)
    if apart is None and not targets:
        names = cells.listed(table.names, 12) if table.named else f"1 to {len(table.names)}"
        message = f"{table.name}: pass --target with the column to predict ({names}), or --labels"
        raise TableError(message)
    holder = table if apart is None else apart
    taken = aims = _target_columns(holder, targets, _flagged(table, holder, "ignore")[1])
    texts, text_targets = _flagged(table, holder, "text")
    notes: list[str] = []
    as_text = not text_targets.isdisjoint(aims)
    classes = labels_of(holder, aims, task, as_text, apart is not None, notes)
    if apart is not None:  # the table may have the labels too
        both = table.named and apart.named
        taken = [column for aim in aims if both for column in table.matches(apart.names[aim])]
    weighing = weights.column_of(table, weight, taken)
    chosen = _chosen_inputs(table, taken + weighing, texts, notes)
    encodings = {table.names[i]: each for i, each in chosen.items() if each is not columns.NUMBER}
    whole = table.matrix is not None and len(chosen) == len(table.names) and not encodings
    about = Description(
        columns=[] if whole else [table.names[column] for column in chosen],
        encodings=encodings,
        means=[],
        targets=[holder.names[i] for i in aims] if holder is table or holder.named else [],
        labels=classes,
        numbered=not table.named and not whole,
    )
    return encoding.encoded(
        table, list(chosen), holder, aims, about, notes, learn=True, weighing=weighing
    )
