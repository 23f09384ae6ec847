"""``rsgcore design``."""

import argparse
import dataclasses
import itertools
from typing import Any

from .._design import Design, design, propose_designs
from .._design._checks import depth as checked_depth
from .._design._proposals import _HELD_OUT as _FEWEST_ROWS
from .._support._arguments import only
from .._support._text import table
from .._workflow import _holdout
from . import _data, _flags, _output, _plots, _recipe, _values
from ._messages import in_flags
from ._values import flag, one, several

SUMMARY = "recommend a network: by pilot runs on a table, or from goodness criteria"

_PILOTS = {
    "parameters": ("the most weights and biases (default: as in layers of 128)", "N", one(int)),
    "iterations": ("of the full run (default: as for train)", "N", one(int)),
    "pilot_iterations": ("default: a tenth of those, but at least 1,000", "N", one(int)),
    "seed": ("default: 0", "N", one(int)),
    **_flags.MACHINE,
}
_CRITERIA = {
    "phi_last": ("keep / (the last two widths' product)", "PHI", one(float)),
    "phi": ("1 / (keep x three neighbouring widths' product)", "PHI,...", several(float)),
    "psi": ("with pretraining: times --alpha, it stands for --phi", "PSI,...", several(float)),
    "alpha": ("the squared gradient that each layer is pretrained to", "ALPHA,...", several(float)),
    "phi_fit": ("keep^2 / the output width", "PHI", one(float)),
    "input_width": ("default: the data's", "N", one(int)),
    "output_width": ("default: the data's", "N", one(int)),
    "keep": ("the probability that a layer's input is kept", "P", one(float)),
    "transferable": ("settle what is left open by convention (default: yes)", None, None),
}
_GOAL = {
    "epsilon": ("the squared gradient to reach", "EPSILON", one(float)),
    "delta": ("the probability of failing to (default: 0.05)", "DELTA", one(float)),
    "epochs": ("the budget of passes (default: 10)", "N", one(int)),
    "runs": ("take the best of this many (default: 1)", "N", one(int)),
}
_ALL = {**_PILOTS, **_CRITERIA, **_GOAL}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.description = SUMMARY
    parser.usage = (
        "%(prog)s DATA --target COLUMN [options]\n"
        "       %(prog)s --input-width N --phi PHI --phi-last PHI --phi-fit PHI [options]"
    )
    parser.add_argument("data", metavar="DATA", nargs="?", help=_data.HELP)
    parser.add_argument("--depth", type=int, default=3, help="layers of weights (default: 3)")
    _output.declare(parser, "the pilots' losses, or the widths")
    _output.declare_progress(parser)
    _values.declare(parser, "by pilot runs", _PILOTS)
    _values.declare(parser, "from criteria (smaller ones give wider layers)", _CRITERIA)
    _values.declare(parser, "with criteria and data: the theory's batches and iterations", _GOAL)
    _data.declare(parser, splits=True)
    parser.set_defaults(run=_run)


def _fields(found: Design) -> dict[str, Any]:
    public = {name: value for name, value in vars(found).items() if not name.startswith("_")}
    return public | {"parameters": found.parameters}


def _train_flags(found: Design) -> list[str]:
    return ["--hidden", ",".join(map(str, found.widths[1:-1])), "--keep", f"{found.keep:.6g}"]


def _from_pilots(arguments: argparse.Namespace, given: dict[str, Any], data: _data.Data) -> None:
    """The pilots are networks such as `train` makes, and never see the rows that it would score."""
    examples, built_in = data.examples, data.test is not None
    seed = given.setdefault("seed", 0)
    rows = _holdout.split(examples, seed, None if built_in else _holdout.TEST, None).training
    if len(rows) < _FEWEST_ROWS:
        raise ValueError(f"the pilots need at least {_FEWEST_ROWS} rows beside the test rows")
    examples = examples.with_means_of(rows)
    options = _recipe.with_defaults(given, examples.task, len(rows), built_in)
    hidden = [_recipe.WIDTH] * (checked_depth(arguments.depth) - 1)
    widths = [examples.x.shape[1], *hidden, examples.outputs]
    options.setdefault("parameters", sum((a + 1) * b for a, b in itertools.pairwise(widths)))
    shared = ("activation", "output", "optimizer", "learning_rate", "batch_size", "weight_decay")
    proposals = propose_designs(
        examples.x[rows],
        examples.y[rows],
        depth=arguments.depth,
        progress=arguments.progress,
        **only(options, [*_PILOTS, *shared]),
    )
    flags = [*_train_flags(proposals[0].design), "--seed", str(seed)]
    flags += ["--iterations", str(given["iterations"])] if "iterations" in given else []
    measures = ("validation_loss", "accuracy", "seconds")
    entries = [_fields(each.design) | only(vars(each), measures) for each in proposals]
    cells = [["widths", "keep", "parameters", "validation loss", "accuracy", "seconds"]]
    for each in proposals:
        found = each.design
        sizes = "-".join(map(str, found.widths)), f"{found.keep:g}", f"{found.parameters:,}"
        accuracy = "-" if each.accuracy is None else f"{each.accuracy:.3f}"
        cells.append([*sizes, f"{each.validation_loss:.3g}", accuracy, f"{each.seconds:.2g}"])
    if arguments.plot:
        _plots.proposals(arguments.plot, proposals)
    text = f"{table(cells)}\n\nTo train the first, give rsgcore train: {' '.join(flags)}"
    _output.show(arguments, {"designs": entries, "flags": flags}, text)


def _from_criteria(
    arguments: argparse.Namespace, given: dict[str, Any], data: _data.Data | None
) -> None:
    criteria = only(given, _CRITERIA)
    if data:
        own = {"input_width": data.examples.x.shape[1], "output_width": data.examples.outputs}
        for name, width in own.items():
            if criteria.setdefault(name, width) != width:
                raise ValueError(f"{flag(name)} is {criteria[name]}, but {data.name} needs {width}")
    for name in ("input_width", "phi_last"):
        if name not in criteria:
            raise ValueError(f"a design from criteria needs {flag(name)}")
    found = design(depth=arguments.depth, **criteria)
    flags = _train_flags(found)
    if found.alpha:
        flags += ["--pretrain", "10000", "--alpha", ",".join(map(str, found.alpha))]
    result = {"designs": [_fields(found)], "flags": flags}
    parts = [str(found), f"To train it, give rsgcore train: {' '.join(flags)}"]
    if data and "epsilon" in given:
        goal: dict[str, Any] = {"delta": 0.05, "epochs": 10} | only(given, _GOAL)
        plan = found.prescribe(data.examples.x, **goal)
        stages = [dataclasses.asdict(each) | {"feasible": each.feasible} for each in plan.stages]
        prescription = {"stages": stages, "notes": plan.notes, "status": plan.status}
        result, parts = {**result, "prescription": prescription}, [*parts, str(plan)]
    if arguments.plot:
        _plots.design(arguments.plot, found)
    _output.show(arguments, result, "\n\n".join(parts))


def _check(arguments: argparse.Namespace, given: dict[str, Any], by_criteria: bool) -> None:
    if arguments.data is None:
        if not by_criteria:
            raise ValueError("give DATA and --target, or criteria: see rsgcore design --help")
        _data.refuse_without_data(
            arguments, ("target", "labels", "task", "groups", "time"), *only(given, _GOAL)
        )
    for name in only(given, _PILOTS if by_criteria else _GOAL):
        use = "pilot runs, and not for criteria" if by_criteria else "a design from criteria"
        raise ValueError(f"{flag(name)} is for {use}")
    if only(given, _GOAL) and "epsilon" not in given:
        raise ValueError("the theory's batches and iterations need --epsilon")
    _plots.check(arguments, {"the data": arguments.data, "--labels": arguments.labels})
    _recipe.check(only(given, _flags.MACHINE))


def _run(arguments: argparse.Namespace) -> None:
    given = _values.given(arguments, _ALL)
    _check(arguments, given, by_criteria := bool(only(given, _CRITERIA)))
    data = None if arguments.data is None else _data.load(arguments.data, arguments)
    _output.note(*((*data.examples.notes, *data.examples.cautions) if data else ()))
    with in_flags([*_ALL, "depth"]):
        if data and not by_criteria:
            _from_pilots(arguments, given, data)
        else:
            _from_criteria(arguments, given, data)
