"""One network's way up and down, as a routine."""

import numpy as np

from ..._support._arrays import Array
from .._folding import Model, plain_embedding
from ._language import INTEGER, WIDE, Routine, Variable, indented
from ._operators import value_and_slope

# Layers are padded with zeros to a multiple of this, and summed so many terms at a time. Compilers
# then vectorise at -O2, where they take no loop that leaves a remainder.
_GROUP = 4


def _padded(values: Array) -> Array:
    return np.pad(values, [(0, -size % _GROUP) for size in values.shape])


def _pieces(net: Model) -> dict[str, Array]:
    """An embedding's straight pieces, with a flat one at each end. Spare knots repeat the last."""
    found = []
    for given, (knots, values) in zip(net.embedding.knots, plain_embedding(net), strict=True):
        at = np.arange(-1, net.embedding.bins + 2).clip(0, len(knots) - 1)
        runs, rises = np.diff(knots[at])[:, None], np.diff(values[at], axis=0)
        slopes = np.divide(rises, runs, out=np.zeros_like(rises), where=runs > 0)
        found.append((np.take(given, at[1:-1]), knots[at[:-1]], values[at[:-1]], slopes))
    names = "knots", "starts", "values", "slopes"
    return dict(zip(names, map(np.array, zip(*found, strict=True)), strict=True))


def _loop(index: str, count: object, *body: str) -> list[str]:
    return [f"for {index} in range({count}):", *indented(body)]


def _group(term: str, index: str) -> str:
    """The sum of a term, in which {} is an index, for a group of indices."""
    first, *rest = (term.format(f"{index} + {n}" if n else index) for n in range(_GROUP))
    return f"(({first} + {rest[0]}) + ({rest[1]} + {rest[2]}))"


class Member:
    """One network's routine. Each stage adds statements to the way up, and to the way down.

    Level l has sums z, values h, slopes d, and errors e: the derivatives by its values.
    """

    def __init__(self, net: Model, prefix: str, arguments: str, share: float) -> None:
        self.net, self.prefix, self.kind = net, prefix, net.dtype.name
        self.share = f"{share} * " if share < 1 else ""
        self.variables = {
            "x": Variable(arguments, None, "in"),
            "y": Variable(WIDE, None, "inout"),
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
        net, count, features = self.net, self.net.widths[0], self.net.weights[0].shape[1]
        self.arrays("h0 e0", features + -features % _GROUP)
        self.arrays("v", count, WIDE)
        self.up += _loop("i", count, "v[i] = x[i]")
        self.up += [f"v[{i}] = log(v[{i}])" for i in net.log_x]
        slope = "size * v[i]"
        if net.x_shift is not None:
            shift = self.table("x_shift", net.x_shift)
            inverse = self.table("x_inverse", 1 / net.x_scale)
            self.up += _loop("i", count, f"v[i] = (v[i] - {shift}[i]) * {inverse}[i]")
            slope += f" * {inverse}[i]"
        self.up += ["h0[:] = 0", *_loop("i", count, "h0[i] = v[i]")]
        self.down[:0] = [
            *_loop("i", count, f"v[i] = {slope}"),
            *(f"v[{i}] = v[{i}] / x[{i}]" for i in net.log_x),
            *_loop("i", count, f"g[{place}] = g[{place}] + {self.share}v[i]"),
        ]
        if net.embedding is not None:
            self.embedding()
        self.down[:0] = _loop("i", count, "v[i] = e0[i]")

    def embedding(self) -> None:
        """The piece is found in the user's units, so that no rounding moves a value off a knot."""
        given, inputs = self.net.embedding, self.net.widths[0]
        count, size, pieces = len(given.columns), given.size, given.bins + 2
        knots, starts, values, slopes = (self.table(*each) for each in _pieces(self.net).items())
        column = f"{self.table('columns', np.array(given.columns, INTEGER))}[i]"
        self.arrays("piece", count, INTEGER)
        feature, own = f"{inputs} + i * {size} + k", f"piece[i] * {size} + k"
        below = f"if x[{column}] < {knots}[i * {pieces - 1} + k]:", "  piece[i] = piece[i] - 1"
        line = f"{values}[{own}] + {slopes}[{own}] * (v[{column}] - {starts}[piece[i]])"
        up = [
            f"piece[i] = i * {pieces} + {pieces - 1}",
            *_loop("k", pieces - 1, *below),
            *_loop("k", size, f"h0[{feature}] = {line}"),
        ]
        down = _loop("k", size, f"v[{column}] = v[{column}] + e0[{feature}] * {slopes}[{own}]")
        if given.clip is not None:
            self.arrays("damping", count, WIDE)
            self.variables["ratio"] = Variable(WIDE)
            up += [
                f"ratio = v[{column}] / {given.clip}",
                "ratio = sign(1e9, ratio) if abs(ratio) > 1e9 else ratio",
                "damping[i] = 1 / sqrt(1 + ratio * ratio)",
                f"h0[{column}] = {given.clip} * ratio * damping[i]",
            ]
            down.insert(0, f"v[{column}] = v[{column}] * damping[i] * damping[i] * damping[i]")
        self.up += _loop("i", count, *up)
        self.down[:0] = _loop("i", count, *down)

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
        self.arrays("p c", count, WIDE)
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
        self.variables["size"] = Variable(WIDE)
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
        self.inputs(place)
        for level, (keep, weights, biases) in enumerate(
            zip(net.keep, net.weights, net.biases, strict=True), 1
        ):
            gains = net.embedding_weights[1] if level == 1 and net.embedding_weights else 1
            self.dense(level, weights * keep * gains, biases)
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
