"""``rsgcore config``: what a C, C++ or Fortran build needs to use the installed librsg."""

import argparse
import shlex
from pathlib import Path

from .. import _core

SUMMARY = "print the flags and paths for building against librsg"


def _answers() -> dict[str, tuple[str, list[str]]]:
    package = Path(_core.__file__).resolve().parent
    include, lib = package / "include", package / "lib"
    return {
        "cflags": ("compiler flags", [f"-I{include}"]),
        "libs": (
            "linker flags, with the run-time path",
            [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lrsg"],
        ),
        "cmake-dir": ("the value for CMake's rsg_DIR", [str(lib / "cmake" / "rsg")]),
        "pkgconfig-dir": ("the folder for PKG_CONFIG_PATH", [str(lib / "pkgconfig")]),
        "fortran-source": ("the Fortran module's source", [str(include / "rsg" / "rsg.f90")]),
    }


def declare(parser: argparse.ArgumentParser) -> None:
    for flag, (meaning, words) in _answers().items():
        parser.add_argument(
            f"--{flag}", action="append_const", dest="asked", const=words, help=meaning
        )

    def run(arguments: argparse.Namespace) -> None:
        if not arguments.asked:
            parser.error(f"give one or more of --{', --'.join(_answers())}")
        words = [word for answer in arguments.asked for word in answer]
        # One word can be quoted by its caller. Several must say where each ends.
        print(words[0] if len(words) == 1 else shlex.join(words))

    parser.set_defaults(run=run)
