"""``--optimizer solve``, which takes the place of a trainer."""

from collections.abc import Mapping
from typing import Any

from .._support._arguments import only
from .._training._plan import SOLVE_OPTIONS
from .._training._run import Run
from . import _flags, _values

DEFAULTS = {
    "hidden": [20, 20],
    "activation": "tanh",
    "dtype": "float64",
    "keep": 1.0,
    "weight_decay": "auto",
}


def is_chosen(options: Mapping[str, Any]) -> bool:
    return options.get("optimizer") == "solve"


def check(given: Mapping[str, Any]) -> None:
    if not is_chosen(given):
        if given.get("weight_decay") == "auto":
            raise ValueError("--weight-decay auto is for --optimizer solve")
        return
    for name in only(given, _flags.TRAINING | _flags.PRETRAINING):
        if name not in ("optimizer", *SOLVE_OPTIONS):
            raise ValueError(f"--optimizer solve takes no {_values.flag(name)}")


def keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    return only(options, set(SOLVE_OPTIONS) - {"validation"})


def record(run: Run[Any]) -> dict[str, Any]:
    reason = {"reason": "they are about stochastic gradients, and this model was solved for"}
    return {
        "learning_rate": None,
        "weight_decay": run.weight_decay,
        "ended_by": run.ended_by,
        "bounds": {"proved": reason, "published": reason},
    }
