"""The options of `Network`, `Trainer`, `train` and `pretrain`, as flags."""

import argparse
from typing import Any

from .. import _core
from . import _values
from ._values import forms, named, one, several

_OUTPUTS = ", ".join(dict(_core.objectives))


def _choices(option: str) -> str:
    """The core lists the default first."""
    usual, *others = _core.trainer_options[option][1]
    return ", ".join([f"{usual} (default)", *others])


NETWORK = {
    "hidden": ("the hidden layers' widths, or none (default: 128,128)", "N,...", _values.widths),
    "activation": (f"{', '.join(_core.activations)} (default: relu)", "NAME", str),
    "output": (f"{_OUTPUTS} (default: to suit the targets)", "NAME", str),
    "loss": (f"{forms('loss')} (default: to suit the output)", "NAME", named("loss")),
    "keep": (
        "the probability that a layer's input is kept "
        "(default: 1; for classes, 0.8 above the data)",
        "P,...",
        several(float),
    ),
    "mask_per": ("batch (default), sample or weight", "NAME", str),
    "box": ("a limit on each hidden weight's size", "LIMIT,...", several(float, "none")),
    "max_norm": ("a limit on each unit's weight norm", "LIMIT,...", several(float, "none")),
    "bias": ("whether units have biases (default: yes)", None, None),
    "dtype": ("float32 (default) or float64", "NAME", str),
    "standardize": ("scale the columns (default: yes for a file)", None, None),
    "metadata": ("more to keep in the model's file", "JSON", _values.json_object),
}
TRAINING = {
    "iterations": ("the most updates (default: 10,000, or 50 passes if more)", "N", one(int)),
    "learning_rate": (
        "a number or auto (default: 0.001 for Adam, else auto)",
        "RATE,...",
        several(float, "auto"),
    ),
    "schedule": (forms("schedule"), "NAME", named("schedule")),
    "batch_size": ("default: 32, or 128 from 10,000 rows", "N", one(int)),
    "sampling": (_choices("sampling"), "NAME", str),
    "optimizer": (
        f"{forms('optimizer')}, or solve for a smooth function (default: adam)",
        "NAME",
        lambda text: text if text == "solve" else named("optimizer")(text),
    ),
    "weight_decay": (
        "default: 0; 0.01 under adamw; for classes under adam, 1 / rows up to 0.001; "
        "auto under solve",
        "AMOUNT",
        one(float, "auto"),
    ),
    "jacobian_penalty": ("default: 0", "AMOUNT", one(float)),
    "jacobian_probes": ("a count (default: 1) or exact", "N", one(int, "exact")),
    "update": (_choices("update"), "NAME", str),
    "stopping": (
        f"stop at random: {forms('stopping')}; may be repeated",
        "NAME",
        named("stopping"),
    ),
    "patience": (
        "stop after this many points with no gain, or none (default: 30; none with --stopping)",
        "N",
        one(int, "none"),
    ),
    "record_every": ("updates between points (default: half a pass, at least 25)", "N", one(int)),
    "runs": ("take the best of this many (default: 1)", "N", one(int)),
    "select": ("validation (default if there are such rows), gradient or loss", "NAME", str),
    "seed": ("for the split, the weights and the run (default: drawn)", "N", one(int)),
}
MACHINE = {
    "threads": ("at most this many", "N", one(int)),
    "device": ("cpu (default), cuda or cuda:N", "NAME", str),
}
PRETRAINING = {
    "pretrain": (
        "first train each hidden layer alone for this many updates",
        "N,...",
        several(int),
    ),
    "pretrain_learning_rate": ("default: auto", "RATE,...", several(float, "auto")),
    "denoise_keep": ("the probability of keeping an input (default: 0.7)", "P,...", several(float)),
    "alpha": ("end a layer at this squared gradient", "ALPHA,...", several(float)),
    "unlabeled": ("the rows to pretrain on (default: the training rows)", "FILE", str),
}
HELD_OUT = {
    "test": (
        "rows only to score on (default: a built-in data set's own, or 0.2 for one network)",
        "SHARE|FILE",
        _values.share_or_path,
    ),
    "validation": (
        "the rows that choose where to stop (default: 0.15 of the rest, if any are needed)",
        "SHARE|FILE",
        _values.share_or_path,
    ),
    "test_labels": ("as --labels, for the file of --test", "FILE", str),
    "validation_labels": ("as --labels, for the file of --validation", "FILE", str),
}
WEIGHTS = {"sample_weight": ("a column of the rows' weights in the loss", "COLUMN", str)}
FIT = {"effort": ("scales the work, if no flag describes a network (default: 1)", "E", one(float))}
# Any of these makes train take one network, and not fit.
ONE_NETWORK = [
    name
    for name in (*NETWORK, *TRAINING, *PRETRAINING, "validation", "validation_labels")
    if name not in ("seed", "metadata")
]
ALL = {**FIT, **NETWORK, **TRAINING, **WEIGHTS, **MACHINE, **PRETRAINING, **HELD_OUT}


def declare(parser: argparse.ArgumentParser) -> None:
    shared = {name: own for name, own in ALL.items() if name not in ONE_NETWORK}
    _values.declare(parser, "the run", shared)
    groups: dict[str, dict[str, Any]] = {
        "one network, in place of the ensemble (a list has a value for each layer)": NETWORK,
        "its training": TRAINING | HELD_OUT,
    }
    for title, flags in groups.items():
        _values.declare(parser, title, {k: own for k, own in flags.items() if k not in shared})
    _values.declare(parser, "pretraining, as denoising autoencoders", PRETRAINING)
