"""``rsgcore study``."""

import argparse
import dataclasses
import json
import os
from collections.abc import Iterable

from .. import _studies
from .._files import _saving
from .._studies import drawing, settings
from .._studies.sample import Sample
from .._support._text import as_json, table
from . import _data, _output, _plots

SUMMARY = "repeat the RSG paper's experiments, and judge its claims"

_MOST_SEEDS = 100


def declare(parser: argparse.ArgumentParser) -> None:
    listed = [(f"  {name}", each.source, each.title) for name, each in _studies.STUDIES.items()]
    parser.description = f"{SUMMARY}\n\nstudies:\n{table(listed, str.ljust)}"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    names = [*_studies.STUDIES, "all"]
    parser.add_argument("names", metavar="NAME", nargs="+", choices=names, help="a study, or all")
    parser.add_argument("--data", default="digits", help=f"{_data.HELP} (default: %(default)s)")
    parser.add_argument(
        "--quick", action="store_true", help="tiny runs, which show only that a study works"
    )
    parser.add_argument(
        "--seeds",
        type=int,
        metavar="COUNT",
        help=f"default: {settings.FULL.seeds}, or {settings.QUICK.seeds} with --quick",
    )
    parser.add_argument(
        "--out",
        default="studies",
        metavar="FOLDER",
        help="for NAME.png and NAME.json (default: %(default)s)",
    )
    _output.declare_force(parser)
    _data.declare(parser)
    parser.set_defaults(run=_run)


def _scale(arguments: argparse.Namespace) -> settings.Scale:
    scale = settings.QUICK if arguments.quick else settings.FULL
    if (seeds := arguments.seeds) is None:
        return scale
    if not 2 <= seeds <= _MOST_SEEDS:
        raise ValueError(
            f"--seeds must be from 2, which gives a spread, to {_MOST_SEEDS}, not {seeds}"
        )
    return dataclasses.replace(scale, seeds=seeds)


def _holds_claims(path: str) -> bool:
    with open(path, "rb") as file:
        return isinstance(numbers := json.load(file), dict) and "claims" in numbers


def _paths(names: Iterable[str], arguments: argparse.Namespace) -> dict[str, list[str]]:
    """For each study's numbers and figure. They are checked before any training."""
    try:
        os.makedirs(folder := arguments.out, exist_ok=True)
    except OSError as error:
        raise OSError(f"--out {folder!r} cannot be made a folder: {error.strerror}") from None
    paths = {
        name: [os.path.join(folder, name + end) for end in (".json", ".png")] for name in names
    }
    others = {"--data": arguments.data, "--labels": arguments.labels}
    for pair in paths.values():
        for path, is_kind in zip(pair, (_holds_claims, _plots.is_figure), strict=True):
            _output.check_writable("--out", path, others)
            _output.check_kind(arguments, "--out", path, "study's result", is_kind)
    return paths


def _run(arguments: argparse.Namespace) -> None:
    scale = _scale(arguments)
    drawing.need()
    data = _data.load(arguments.data, arguments)
    sample = Sample(
        data.name if arguments.data == "-" else arguments.data, data.examples, scale.rows
    )
    paths = _paths(_studies.STUDIES if "all" in arguments.names else arguments.names, arguments)
    _output.note(*data.examples.notes, *data.examples.cautions)
    if arguments.quick:
        _output.note("these runs are tiny, so their verdicts say nothing about the paper")
    for name, (numbers_path, figure_path) in paths.items():
        study = _studies.STUDIES[name]
        basis = f"{len(sample):,} rows, {scale.seeds} seeds" if study.trains else "needs no data"
        print(f"{name}: {study.title} ({study.source}; {basis})", flush=True)
        numbers, figure = _studies.run(name, sample, scale)
        _saving.write(numbers_path, f"{as_json(numbers)}\n".encode())
        _saving.write(figure_path, figure)
        for claim in numbers["claims"]:
            print(f"  {claim['verdict']:<14}  {claim['claim']}")
        print(f"  wrote {figure_path} and {numbers_path}\n", flush=True)
