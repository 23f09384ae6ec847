"""``rsgcore app``."""

import argparse

SUMMARY = "fit a table, or design a network and watch it train, in a browser"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.description = f"{SUMMARY}. It needs pip install 'rsgcore[app]'"
    parser.add_argument(
        "--port", type=int, default=8000, help="0 takes any that is free (default: %(default)s)"
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on (default: %(default)s, for this machine alone)",
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from .._app import serving

    serving.serve(arguments.host, arguments.port)
