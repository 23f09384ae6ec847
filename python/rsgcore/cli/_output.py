"""What a command prints and writes: results on standard output, all else on standard error."""

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._support._text import as_json, table


def declare(parser: argparse.ArgumentParser, plot: str | None = None) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    if plot:
        parser.add_argument("--plot", metavar="FILE", help=f"draw {plot}, as PNG, SVG or PDF")
    declare_force(parser)


def declare_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace a file of another kind")


def declare_progress(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--progress", action=argparse.BooleanOptionalAction, help="default: a bar on a terminal"
    )


def tell(message: object) -> None:
    """One line on standard error."""
    print("rsgcore:", *str(message).splitlines(), file=sys.stderr)


def note(*messages: str) -> None:
    for message in messages:
        tell(f"note: {message}")


def facts(rows: Iterable[tuple[str, str]]) -> str:
    return table([(f"{name}:" if name else "", text) for name, text in rows], str.ljust)


def show(arguments: argparse.Namespace, value: Mapping[str, Any], text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    shown = as_json(value) if arguments.json else text
    print(shown.encode(encoding, "backslashreplace").decode(encoding))


def same_file(one: str, other: str) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def check_writable(flag: str, path: str | None, others: Mapping[str, object]) -> None:
    """Refuse, before any work, a path that cannot be written or is one of the command's others."""
    if path is None:
        return
    for name, other in others.items():
        if isinstance(other, str) and same_file(path, other):
            raise ValueError(f"{flag} {path} is also {name}, which would be lost")
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise ValueError(f"{flag} must name an ordinary file, and {path!r} does not")
    try:
        with tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))):
            pass
        if os.path.exists(path):
            os.close(os.open(path, os.O_WRONLY))
    except OSError as error:
        raise OSError(f"{flag} {path} cannot be written: {error.strerror}") from None


def check_kind(
    arguments: argparse.Namespace,
    flag: str,
    path: str | None,
    kind: str,
    is_kind: Callable[[str], object],
) -> None:
    """Refuse to replace a file of another kind, unless --force says to."""
    if path is None or arguments.force or not os.path.exists(path) or not os.path.getsize(path):
        return
    with contextlib.suppress(ValueError):
        if is_kind(path):
            return
    raise ValueError(f"{flag} {path} exists, and is no {kind}. Pass --force to replace it")
