"""Options as text: numbers, lists with commas, and ``name:number,number`` for the rest."""

import argparse
import contextlib
import dataclasses
import functools
import json
import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from .. import _core, losses, optimizers, schedules, stopping

Parse = Callable[[str], Any]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def one(kind: type, *words: str) -> Parse:
    """A finite number of this kind, or one of the words, of which "none" is None."""

    def parse(text: str) -> Any:
        if (word := text.strip().lower()) in words:
            return None if word == "none" else word
        with contextlib.suppress(ValueError, OverflowError):
            if math.isfinite(value := kind(text)):
                return value
        wanted = " or ".join(["a whole number" if kind is int else "a number", *words])
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")

    return parse


def several(kind: type, *words: str) -> Parse:
    """One value, or a list of them with commas between."""

    def parse(text: str) -> Any:
        values = [one(kind, *words)(part) for part in text.split(",")]
        return values if len(values) > 1 else values[0]

    return parse


def widths(text: str) -> list[int]:
    return [] if text.lower() == "none" else [one(int)(part) for part in text.split(",")]


def share_or_path(text: str) -> float | str:
    try:
        share = float(text)
    except ValueError:
        return text
    if not 0 <= share < 1:
        raise argparse.ArgumentTypeError(f"a share is at least 0 and below 1, not {text}")
    return share


def json_object(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    raise argparse.ArgumentTypeError(f"{text!r} is not a JSON object")


def _optimizer_form(name: str, usual: Any) -> tuple[str, Callable[..., Any]]:
    fields = [field for field, value in vars(usual).items() if not isinstance(value, bool)]

    def make(*numbers: float) -> Any:
        if len(numbers) > len(fields):
            raise TypeError
        return dataclasses.replace(usual, **dict(zip(fields, numbers, strict=False)))

    return name + f"[:{','.join(fields).upper()}]" * bool(fields), make


def _loss_form(name: str) -> tuple[str, Callable[..., Any]]:
    if name == "huber":
        return "huber[:DELTA]", losses.Huber
    if name == "quantile":
        return "quantile:LEVEL,...", lambda one, *more: losses.Quantile(
            (one, *more) if more else one
        )
    return name, lambda: name


# How each is written, and what makes it from its numbers.
_MAKERS: dict[str, dict[str, Callable[..., Any]]] = {
    "loss": dict(_loss_form(name) for _, name in _core.objectives),
    "optimizer": dict(_optimizer_form(*each) for each in optimizers._NAMED.items()),
    "schedule": {
        "none": lambda: None,
        "power:EXPONENT": schedules.Power,
        "cosine[:[ITERATIONS][,WARMUP]]": schedules.Cosine,
    },
    "stopping": {
        "none": lambda: None,
        "uniform": stopping.Uniform,
        "tail:LAST": stopping.Tail,
        "step-weighted": stopping.StepWeighted,
        "gamma:SHAPE": stopping.Gamma,
        "custom:WEIGHT,...": lambda *weights: stopping.Custom(weights),
    },
}


def forms(option: str) -> str:
    return ", ".join(_MAKERS[option])


def made(option: str, text: str, iterations: int = 10**9) -> Any:
    """The loss, optimizer, schedule or distribution. A cosine lasts for `iterations` by default."""
    name, _, rest = text.partition(":")
    if name == "cosine" and rest[:1] in ("", ","):
        rest = f"{iterations}{rest}"
    for form, make in _MAKERS[option].items():
        if re.split(r"[\[:]", form)[0] == name:
            with contextlib.suppress(TypeError, argparse.ArgumentTypeError):
                parts = rest.split(",") if rest else []
                return make(*(one(int if part.isdigit() else float)(part) for part in parts))
    raise ValueError(f"{text!r} is not one of: {forms(option)}")


def loss_text(loss: losses.Loss | str) -> str:
    """As it is typed after --loss."""
    if isinstance(loss, str):
        return loss
    name, numbers = loss._compiled()
    return f"{name}:{','.join(f'{number:g}' for number in np.atleast_1d(numbers))}"


def _checked(option: str, text: str) -> str:
    try:
        made(option, text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def named(option: str) -> Parse:
    """Checks the text, and keeps it as text, so that a model's metadata can hold it."""
    return functools.partial(_checked, option)


def given(arguments: argparse.Namespace, names: Collection[str]) -> dict[str, Any]:
    """Those that were typed, of flags whose default is `argparse.SUPPRESS`."""
    return {name: value for name, value in vars(arguments).items() if name in names}


def declare(parser: argparse.ArgumentParser, title: str, flags: Mapping[str, Any]) -> None:
    """Each entry is a flag's help, metavar and parser; a flag without a parser has a "--no-"."""
    group = parser.add_argument_group(title, argument_default=argparse.SUPPRESS)
    for name, (meaning, metavar, parse) in flags.items():
        keywords: dict[str, Any] = {"metavar": metavar, "type": parse}
        if parse is None:
            keywords = {"action": argparse.BooleanOptionalAction}
        elif name == "stopping":
            keywords["action"] = "append"
        group.add_argument(flag(name), help=meaning, default=argparse.SUPPRESS, **keywords)
