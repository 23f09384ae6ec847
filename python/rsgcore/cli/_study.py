"""``rsgcore study``."""

import argparse
import dataclasses
import os
import sys

from .. import _studies
from .._studies import drawing, lab
from .._studies.sample import Sample
from ..bounds._text import table
from . import _data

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
        help=f"default: {lab.FULL.seeds}, or {lab.QUICK.seeds} with --quick",
    )
    parser.add_argument(
        "--out",
        default="studies",
        metavar="FOLDER",
        help="for NAME.png and NAME.json (default: %(default)s)",
    )
    _data.declare(parser)
    parser.set_defaults(run=_run)


def _scale(arguments: argparse.Namespace) -> lab.Scale:
    scale = lab.QUICK if arguments.quick else lab.FULL
    if (seeds := arguments.seeds) is None:
        return scale
    if not 2 <= seeds <= _MOST_SEEDS:
        raise ValueError(
            f"--seeds must be from 2, which gives a spread, to {_MOST_SEEDS}, not {seeds}"
        )
    return dataclasses.replace(scale, seeds=seeds)


def _make_folder(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise ValueError(
            f"--out must be a folder, and {path!r} cannot be: {error.strerror}"
        ) from None
    if not os.access(path, os.W_OK):
        raise ValueError(f"--out must be a folder that you may write in, and {path!r} is not")


def _run(arguments: argparse.Namespace) -> None:
    scale = _scale(arguments)
    drawing.need()
    data = _data.load(arguments.data, arguments)
    for note in data.examples.notes:
        print(f"rsgcore: {note}", file=sys.stderr)
    sample = Sample(data.name, data.examples, scale.rows)
    _make_folder(arguments.out)
    print(f"{data.name}: {len(sample):,} of {len(data.examples.x):,} rows, {scale.seeds} seeds")
    if arguments.quick:
        print("These runs are tiny: their verdicts say nothing about the paper.")
    for name in _studies.STUDIES if "all" in arguments.names else dict.fromkeys(arguments.names):
        study = _studies.STUDIES[name]
        basis = "" if study.trains else ", which needs no data"
        print(f"\n{name}: {study.title} ({study.source}){basis}", flush=True)
        for claim in _studies.run(name, sample, scale, arguments.out).claims:
            print(f"  {claim.verdict:<14}  {claim.text}")
        print(f"  wrote {os.path.join(arguments.out, name)}.png and .json", flush=True)
