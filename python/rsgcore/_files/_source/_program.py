"""The routines of a generated file, in no language yet."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ..._support._arrays import Array
from .._folding import Model
from ._language import INTEGER, Routine, Variable, indented
from ._operators import functions_for, value_and_slope

_WIDE = "float64"

# Layers are padded with zeros to a multiple of this, and summed so many terms at a time. Compilers
# then vectorise at -O2, where they take no loop that leaves a remainder.
_GROUP = 4


def _loses_spread(shift: Array | None, scale: Array | None, logs: Sequence[int]) -> Array:
    """Which columns, within four standard units of their mean, keep under 13 bits in float32."""
    if shift is None or scale is None:
        return np.zeros(1, bool)
    with np.errstate(all="ignore"):
        values = shift + np.arange(-4, 5)[:, None] * scale
        values[:, list(logs)] = np.exp(values[:, list(logs)])
        roundings = np.spacing(abs(values[1:]).astype(np.float32))
        return np.asarray(~(roundings * 2**13 <= np.diff(values, axis=0)).all(axis=0))


def _needs_float64(net: Model) -> bool:
    inputs = _loses_spread(net.x_shift, net.x_scale, net.log_x)
    if net.x_lowest is not None:  # if it was trained on float32, nothing more is lost
        with np.errstate(over="ignore"):
            ends = np.stack([net.x_lowest, net.x_highest])
            inputs = inputs & (ends != ends.astype(np.float32)).any(axis=0) & (ends[0] < ends[1])
    outputs = _loses_spread(net.y_shift, net.y_scale, net.log_y) & net.weights[-1].any(axis=1)
    return bool(net.dtype == _WIDE or inputs.any() or outputs.any())


def argument_dtype(members: Sequence[Model]) -> np.dtype[np.floating]:
    return np.dtype(np.float64 if any(map(_needs_float64, members)) else np.float32)


def _padded(values: Array) -> Array:
    return np.pad(values, [(0, -size % _GROUP) for size in values.shape])


def _loop(index: str, count: object, *body: str) -> list[str]:
    return [f"for {index} in range({count}):", *indented(body)]


def _group(term: str, index: str) -> str:
    """The sum of a term, in which {} is an index, for a group of indices."""
    first, *rest = (term.format(f"{index} + {n}" if n else index) for n in range(_GROUP))
    return f"(({first} + {rest[0]}) + ({rest[1]} + {rest[2]}))"


class _Member:
    """One network's routine. Each stage adds statements to the way up, and to the way down.

    Level l has sums z, values h, slopes d, and errors e: the derivatives by its values.
    """

    def __init__(self, net: Model, prefix: str, arguments: str, share: float) -> None:
        self.net, self.prefix, self.kind = net, prefix, net.dtype.name
        self.share = f"{share} * " if share < 1 else ""
        self.variables = {
            "x": Variable(arguments, None, "in"),
            "y": Variable(_WIDE, None, "inout"),
            "sweeps": Variable(INTEGER, (), "in"),
            "u": Variable(arguments, None, "in"),
            "g": Variable(arguments, None, "inout"),
        } | dict.fromkeys("iks", Variable(INTEGER))
        self.tables: dict[str, Array] = {}
        self.up: list[str] = []
        self.slopes: list[str] = []
        self.down: list[str] = []

    def table(self, name: str, values: Array) -> str:
        self.tables[self.prefix + name] = values
        return self.prefix + name

    def arrays(self, names: str, size: int, kind: str | None = None) -> None:
        self.variables |= dict.fromkeys(names.split(), Variable(kind or self.kind, (size,)))

    def inputs(self, place: str) -> None:
        """Scaling is in float64, so that a small spread around a large mean keeps its digits."""
        net, count = self.net, self.net.widths[0]
        self.arrays("h0 e0", count + -count % _GROUP)
        self.arrays("v", count, _WIDE)
        self.up += _loop("i", count, "v[i] = x[i]")
        self.up += [f"v[{i}] = log(v[{i}])" for i in net.log_x]
        value, slope = "v[i]", "size * e0[i]"
        if net.x_shift is not None:
            shift, inverse = (
                self.table("x_shift", net.x_shift),
                self.table("x_inverse", 1 / net.x_scale),
            )
            value, slope = f"(v[i] - {shift}[i]) * {inverse}[i]", f"{slope} * {inverse}[i]"
        self.up += ["h0[:] = 0", *_loop("i", count, f"h0[i] = {value}")]
        self.down[:0] = [
            *_loop("i", count, f"v[i] = {slope}"),
            *(f"v[{i}] = v[{i}] / x[{i}]" for i in net.log_x),
            *_loop("i", count, f"g[{place}] = g[{place}] + {self.share}v[i]"),
        ]

    def dense(self, level: int, weights: Array, biases: Array) -> None:
        """The table has a row for each input."""
        w, b = self.table(f"w{level}", _padded(weights.T)), self.table(f"b{level}", _padded(biases))
        inputs, outputs = self.tables[w].shape
        z, e, below, error = f"z{level}", f"e{level}", f"h{level - 1}", f"e{level - 1}"
        self.arrays(f"{z} h{level} {e}", outputs)
        sums = _group(f"{below}[{{0}}] * {w}[({{0}}) * {outputs} + k]", "i")
        errors = _group(f"{w}[i * {outputs} + {{0}}] * {e}[{{0}}]", "k")
        self.up += [
            f"{z}[:] = {b}[:]",
            *_loop(
                "i", f"0, {inputs}, {_GROUP}", *_loop("k", outputs, f"{z}[k] = {z}[k] + {sums}")
            ),
        ]
        inner = _loop("k", f"0, {outputs}, {_GROUP}", f"{error}[i] = {error}[i] + {errors}")
        self.down[:0] = _loop("i", inputs, f"{error}[i] = 0", *inner)

    def pointwise(self, level: int, function: str) -> None:
        h, d, e = (f"{name}{level}[:]" for name in "hde")
        value, slope = value_and_slope(function, f"z{level}[:]", h, self.kind)
        self.up.append(f"{h} = {value}")
        if slope != "(1)":
            self.variables[f"d{level}"] = self.variables[f"h{level}"]
            self.slopes.append(f"{d} = {slope}")
            self.down.insert(0, f"{e} = {e} * {d}")

    def softmax(self, level: int) -> None:
        z, h, e, count = f"z{level}", f"h{level}", f"e{level}", self.net.widths[-1]
        self.variables["t"] = Variable(self.kind)
        self.up += [
            f"t = {z}[0]",
            *_loop("k", count, f"t = t if {z}[k] < t else {z}[k]"),
            *_loop("k", count, f"{h}[k] = exp({z}[k] - t)"),
            "t = 0",
            *_loop("k", count, f"t = t + {h}[k]"),
            *_loop("k", count, f"{h}[k] = {h}[k] / t"),
        ]
        self.down[:0] = [
            "t = 0",
            *_loop("k", count, f"t = t + {h}[k] * {e}[k]"),
            *_loop("k", count, f"{e}[k] = {h}[k] * ({e}[k] - t)"),
        ]

    def outputs(self, level: int) -> None:
        net, count = self.net, self.net.widths[-1]
        self.arrays("p c", count, _WIDE)
        value, seed = f"h{level}[k]", "u[k + sweeps - 1 - s]"
        if net.y_shift is not None:
            shift, scale = self.table("y_shift", net.y_shift), self.table("y_scale", net.y_scale)
            value, seed = f"{value} * {scale}[k] + {shift}[k]", f"{seed} * {scale}[k]"
        self.up += [
            *_loop("k", count, f"p[k] = {value}"),
            *(f"p[{k}] = exp(p[{k}])" for k in net.log_y),
            *_loop("k", count, f"y[k] = y[k] + {self.share}p[k]"),
        ]
        # The way down is linear, so it takes a seed of size 1, which cannot leave float32's range.
        self.variables["size"] = Variable(_WIDE)
        self.down[:0] = [
            *_loop("k", count, f"c[k] = {seed}"),
            *(f"c[{k}] = c[{k}] * p[{k}]" for k in net.log_y),
            "size = 1e-300",
            *_loop("k", count, "size = size + abs(c[k])"),
            f"e{level}[:] = 0",
            *_loop("k", count, f"e{level}[k] = c[k] / size"),
        ]

    def routine(self, name: str, place: str) -> Routine:
        net, depth = self.net, len(self.net.weights)
        if getattr(net, "embedding", None) is not None:
            raise ValueError("generated source has no embeddings")
        self.inputs(place)
        for level, (keep, weights, biases) in enumerate(
            zip(net.keep, net.weights, net.biases, strict=True), 1
        ):
            self.dense(level, weights * keep, biases)
            if (function := net.output if level == depth else net.activation) == "softmax":
                self.softmax(level)
            else:
                self.pointwise(level, function)
        self.outputs(depth)
        once = ["if sweeps > 0:", *indented(self.slopes)] if self.slopes else []
        body = "\n".join([*self.up, *once, *_loop("s", "sweeps", *self.down)])
        comment = (
            "Adds to y. Sweep s takes its seed from u, starting at sweeps - 1 - s, and adds to g."
        )
        return Routine(name, comment, self.variables, body, self.tables)


def program(members: Sequence[Model], kind: str, by_rows: bool) -> list[Routine]:
    """`by_rows` says how the language lays out the Jacobian."""
    inputs, *_, outputs = members[0].widths
    place, several = f"s * {inputs} + i" if by_rows else "s + sweeps * i", len(members) > 1
    networks = [
        _Member(net, f"m{m}_" * several, kind, 1 / len(members)).routine(
            f"network{m if several else ''}", place
        )
        for m, net in enumerate(members)
    ]

    def calls(sweeps: int, seeds: str, result: str) -> list[str]:
        each = [f"{network.name}(x, total, {sweeps}, {seeds}, {result})" for network in networks]
        return ["total[:] = 0", f"{result}[:] = 0", *each]

    def public(name: str, comment: str, body: list[str], **more: Variable) -> Routine:
        variables = {
            "x": Variable(kind, (inputs,), "in"),
            **more,
            "total": Variable(_WIDE, (outputs,)),
        }
        return Routine(name, comment, variables, "\n".join(body), public=True)

    # Results are gathered apart, so that a caller may pass one array for x and y, or u and g.
    y, row = Variable(kind, (outputs,), "out"), Variable(kind, (inputs,))
    return [
        *functions_for(networks),
        *networks,
        public(
            "predict",
            "The outputs y for the inputs x.",
            [*calls(0, "x", "none"), "y[:] = total[:]"],
            y=y,
            none=Variable(kind, (1,)),
        ),
        public(
            "jacobian",
            "The same, and in j the derivative of each output by each input.",
            [
                "units[:] = 0",
                f"units[{outputs - 1}] = 1",
                *calls(outputs, "units", "j"),
                "y[:] = total[:]",
            ],
            y=y,
            j=Variable(kind, (outputs, inputs), "out"),
            units=Variable(kind, (2 * outputs - 1,)),
        ),
        public(
            "vjp",
            "In g, the derivative of the sum of u * y by each input.",
            [*calls(1, "u", "row"), "g[:] = row[:]"],
            u=dataclasses.replace(y, intent="in"),
            g=dataclasses.replace(row, intent="out"),
            row=row,
        ),
    ]
