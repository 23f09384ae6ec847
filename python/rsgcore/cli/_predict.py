"""``rsgcore predict``."""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

from .. import _tables
from .._files import _saving
from .._models._autoencoder import Autoencoder
from .._models._network import Network
from .._support._text import as_json
from ..bounds._capacity.classifier import against_zero
from . import _data, _models, _output

SUMMARY = "write a model's predictions for a table, as CSV"

_CELLS_AT_ONCE = 1 << 18


def declare(parser: argparse.ArgumentParser) -> None:
    parser.description = SUMMARY
    parser.usage = "%(prog)s MODEL DATA [options]"
    parser.add_argument("model", metavar="MODEL", help="a file from train, or from save in Python")
    parser.add_argument("data", metavar="DATA", help=_data.HELP)
    parser.add_argument("--out", metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--copy",
        metavar="COLUMN",
        action="append",
        default=[],
        help="a column of the data to add, such as an identifier; may be repeated",
    )
    parser.add_argument(
        "--task", choices=_tables.TASKS, help="for a model from Python that does not say"
    )
    _output.declare(parser)
    _data.declare(parser, targets=False)
    parser.set_defaults(run=_run)


def _blocks(
    net: Network | Autoencoder, metadata: dict[str, Any], found: _tables.Inputs, count: int
) -> Iterator[tuple[list[str], list[list[Any]]]]:
    """A header and rows, for all `count` rows of the table. One that was dropped is empty."""
    outputs = net.reconstruct(found.x) if isinstance(net, Autoencoder) else net.predict(found.x)
    are_scores = net.output == "linear" and "labels" in metadata
    if are_scores and outputs.shape[1] == 1:
        outputs = against_zero(outputs)
    step = max(1, _CELLS_AT_ONCE // outputs.shape[1])
    for first in range(0, max(count, 1), step):
        part = slice(*found.rows.searchsorted([first, first + step]))
        header, rows = _tables.predictions(outputs[part], metadata)
        if are_scores:
            header[1:] = ["score" + name.removeprefix("p") for name in header[1:]]
        known = dict(zip(found.rows[part].tolist(), rows, strict=True))
        places = range(first, min(count, first + step))
        yield header, [known.get(place) or [None] * len(header) for place in places]


def _texts(arguments: argparse.Namespace) -> Iterator[str]:
    net = _models.opened(arguments.model)
    metadata, width = _models.described(net, arguments.task), net.weights[0].shape[1]
    copied: dict[str, Iterator[str]] = {}
    if _data.is_built_in(arguments.data):
        if arguments.copy:
            raise ValueError(f"--copy is for a file, and {arguments.data} is a built-in data set")
        found = _data.inputs(arguments.data, arguments, metadata, width)
        count = len(found.x)
    else:
        table = _data.table(arguments.data, arguments, may_be_empty=True)
        found, count = _tables.inputs(table, metadata, width=width), len(table)
        for column in map(table.find, arguments.copy):
            copied[table.names[column]] = iter(table.text(column))
    _output.note(*found.notes)
    for number, (header, rows) in enumerate(_blocks(net, metadata, found, count)):
        header = [*header, *(f"{name} (given)" if name in header else name for name in copied)]
        rows = [[*row, *map(next, copied.values())] for row in rows]
        if arguments.json:
            start = f'{{"columns": {as_json(header, None)}, "rows": ['
            yield (", " if number else start) + as_json(rows, None)[1:-1]
        else:
            text = _tables.to_csv(header, rows)
            yield text.removeprefix(_tables.to_csv(header, [])) if number else text
    if arguments.json:
        yield "]}\n"


def _run(arguments: argparse.Namespace) -> None:
    others = {"the model": arguments.model, "the data": arguments.data}
    _output.check_writable("--out", arguments.out, others)
    if arguments.out is not None:
        _saving.write(arguments.out, b"".join(text.encode() for text in _texts(arguments)))
        return
    for text in _texts(arguments):
        _saving.write(sys.stdout.buffer, text.encode())  # UTF-8, whatever the locale
