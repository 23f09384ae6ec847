"""The ``rsgcore`` command. Its flags are public; this package's Python names are not."""

import argparse
import sys
from collections.abc import Sequence

from .._core import version
from .._errors import DivergenceError
from . import _config, _demo

__all__: list[str] = []


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="rsgcore",
        description="Train fully connected networks by randomized stochastic gradients.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"rsgcore {version}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    _demo.declare(commands.add_parser("demo", help=_demo.SUMMARY, allow_abbrev=False))
    _config.declare(commands.add_parser("config", help=_config.SUMMARY, allow_abbrev=False))
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except (OSError, ValueError, MemoryError, DivergenceError) as error:
        print(f"rsgcore: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("rsgcore: interrupted", file=sys.stderr)
        return 130
    return 0
