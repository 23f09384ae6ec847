"""``rsgcore export``."""

import argparse
import pathlib

from .._models._autoencoder import Autoencoder
from . import _models, _output

SUMMARY = "write a model as a C header, a Fortran module or ONNX"

_SOURCES = {".h": "to_c", ".f90": "to_fortran"}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.description = SUMMARY
    parser.add_argument("model", metavar="MODEL", help="any file that rsgcore saved")
    parser.add_argument("--out", required=True, metavar="FILE", help="ending in .h, .f90 or .onnx")
    parser.add_argument("--name", help="what the routines' names begin with; default: the file's")
    parser.add_argument(
        "--dtype", choices=("float32", "float64"), help="of their arguments; default: the model's"
    )
    _output.declare_force(parser)
    parser.set_defaults(run=_run)


def _is_ours(path: str) -> bool:
    """Source names its writer in its first lines, and ONNX in its first bytes."""
    with open(path, "rb") as file:
        start = file.read(1000)
    return b"Written by rsgcore" in start or start[2:].startswith(b"\x12\x07rsgcore")


def _run(arguments: argparse.Namespace) -> None:
    out, suffix = arguments.out, pathlib.Path(arguments.out).suffix.lower()
    if suffix not in (*_SOURCES, ".onnx"):
        raise ValueError(f"--out must end in .h, .f90 or .onnx, and {out!r} does not")
    _output.check_writable("--out", out, {"the model": arguments.model})
    _output.check_kind(arguments, "--out", out, "export of rsgcore's", _is_ours)
    model = _models.opened(arguments.model)
    if suffix == ".onnx":
        if arguments.name is not None or arguments.dtype:
            raise ValueError("--name and --dtype are for .h and .f90")
        model.to_onnx(out)
    elif isinstance(model, Autoencoder):
        raise ValueError(
            f"{arguments.model} is an autoencoder, which can be exported as .onnx only"
        )
    else:
        getattr(model, _SOURCES[suffix])(out, arguments.name, dtype=arguments.dtype)
    print(f"wrote {out}")
