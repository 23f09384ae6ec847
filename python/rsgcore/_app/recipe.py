"""All that decides a run: as arguments for the library, and as the Python lines that repeat it."""

import dataclasses
import json
import pprint
import textwrap
from typing import Any

from .._core import version
from .._support import _arguments, _metadata
from .._support._text import counted
from . import limits
from .choices import BOX, Choices
from .data import SCALING, Data

RATE_RULES = ("bound", "auto")
MODEL_FILE, SCRIPT_FILE, ARRAYS_FILE = "model.safetensors", "train.py", "data.npz"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    iterations: int = 10_000
    batch_size: int = 100
    learning_rate: float | str = "bound"  # a number, or one of `RATE_RULES`
    seed: int = 0

    def __post_init__(self) -> None:
        _arguments.count("iterations", self.iterations, limits.ITERATIONS)
        _arguments.count("the batch size", self.batch_size, limits.BATCH_SIZE)
        _arguments.seed(_arguments.integer("seed", self.seed))
        if self.learning_rate not in RATE_RULES:
            _arguments.positive("the learning rate", self.learning_rate)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The choices must be `fitted` to the data. One that is beyond the limits is refused."""

    choices: Choices
    data: Data
    settings: Settings

    def __post_init__(self) -> None:
        design, settings = self.choices.solve(), self.settings
        sizes = {
            "parameters": (design.parameters, limits.PARAMETERS),
            "units in a hidden layer": (max(design.widths[1:-1]), limits.HIDDEN_WIDTH),
        }
        for what, (size, most) in sizes.items():
            if size > most:
                raise ValueError(
                    f"the network is too large for the page: it has {counted(size)} {what}, and "
                    f"the limit is {most:,}. Larger criteria give narrower layers"
                )
        stages = 1 + len(design.alpha or ())
        most = limits.WORK // (design.parameters * settings.batch_size * stages)
        if settings.iterations > most:
            raise ValueError(
                f"the run is too long for the page: this network and batch size allow {most:,} "
                f"iterations, not {settings.iterations:,}"
            )

    @property
    def network(self) -> dict[str, Any]:
        """For `Design.network`."""
        output = {} if self.data.classifies else {"output": "linear"}
        metadata = json.loads(_metadata.encoded(self.data.metadata))  # nothing but literals
        return {**output, "box": BOX, "seed": self.settings.seed, "metadata": metadata}

    @property
    def standardized(self) -> tuple[str, ...]:
        """The arrays for `Network.standardized`, if any."""
        if self.data.uploaded is None:
            return ()
        return ("x_train",) if self.data.classifies else ("x_train", "y_train")

    @property
    def pretraining(self) -> dict[str, Any] | None:
        if not self.choices.pretrain:
            return None
        return {
            "iterations": self.settings.iterations,
            "alpha": self.choices.alpha,
            **self._drawing,
        }

    def training(self, learning_rate: float | str) -> dict[str, Any]:
        """For `Trainer`."""
        return {"learning_rate": learning_rate, **self._drawing}

    @property
    def _drawing(self) -> dict[str, int]:
        return {"batch_size": self.settings.batch_size, "seed": self.settings.seed}

    def script(self, learning_rate: float, updates: int, model_file: str = MODEL_FILE) -> str:
        """A visitor's text is only in the metadata, where `repr` quotes it."""
        if self.data.uploaded is None:
            imports = []
            loader = f"rsg.datasets.load_{self.data.name.replace('-', '_')}()"
            loading = [f"data = {loader}", "x_train, y_train = data.x_train, data.y_train"]
        else:
            imports = ["import numpy as np"]
            loading = [
                "# The table's rows as the page encoded them: download them beside this file.",
                f"with np.load({ARRAYS_FILE!r}) as data:",
                "    x_train, y_train = data['x_train'], data['y_train']",
                f"    scaling = {{name: data[name] for name in {SCALING!r}}}",
            ]
        lines = [
            f"# With rsgcore {version} and the same instruction set, this gives the page's bits.",
            *imports,
            "import rsgcore as rsg",
            "",
            *loading,
            "",
            _call("design = rsg.design", **self.choices.arguments()),
            _call("net = design.network", **self.network),
        ]
        if self.standardized:
            lines.append(
                _call("net = net.standardized", *self.standardized) + ".replace(**scaling)"
            )
        if self.pretraining:
            lines.append(_call("net = rsg.pretrain", "net", "x_train", **self.pretraining))
            lines[-1] += ".network"
        options = {"iterations": updates, **self.training(learning_rate)}
        lines.append(_call("run = rsg.train", "net", "x_train", "y_train", **options))
        return "\n".join([*lines, f"run.network.save({model_file!r})", ""])


def _call(start: str, *names: str, **values: object) -> str:
    parts = list(names)
    for name, value in values.items():
        text = pprint.pformat(value, width=80, compact=True, sort_dicts=False)
        parts.append(f"{name}=" + text.replace("\n", "\n" + " " * (len(name) + 1)))
    if len(line := f"{start}({', '.join(parts)})") <= 92 and "\n" not in line:
        return line
    if len(line := ", ".join(parts)) <= 88 and "\n" not in line:
        parts = [line]
    return "\n".join([f"{start}(", *(textwrap.indent(f"{part},", "    ") for part in parts), ")"])
