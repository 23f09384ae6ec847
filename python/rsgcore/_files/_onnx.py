"""Export to ONNX."""

import ast
import functools
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._support import _extras
from .._support._arrays import Array
from ._folding import (
    Model,
    far_inputs,
    narrowed,
    output_logs,
    output_scaling,
    plain_embedding,
    plain_layers,
)

_OPSET, _IR_VERSION = 17, 8
_WIDE = np.dtype(np.float64)

# The outputs that are no activation. Softmax's default axis is the last.
_OUTPUTS = {"softmax": "Softmax(z)", "exp": "Exp(z)"}


def _formula(function: str, dtype: np.dtype[Any]) -> ast.expr:
    """An activation or an output, as calls of operators on z and on numbers."""
    known = _core.activations.get(function)
    text = (known.onnx_float64 if dtype == _WIDE else known.onnx) if known else _OUTPUTS[function]
    if text is None:
        raise ValueError(
            f'ONNX Runtime cannot compute "{function}" in float64: export replace(dtype="float32")'
        )
    return ast.parse(text, mode="eval").body


def _input_dtype(model: Model) -> np.dtype[Any]:
    """Float64 if the rows that it was trained on would lose their spread in float32."""
    own: np.dtype[Any] = model.dtype
    if model.log_x:  # a logarithm's rounding is large beside a narrow spread
        return _WIDE
    if model.x_lowest is None or model.x_highest is None:
        return own
    ends = np.stack([model.x_lowest, model.x_highest])[:, far_inputs(model)]
    return own if np.array_equal(ends, ends.astype(own)) else _WIDE


def _table(onnx: Any, name: str, columns: int, dtype: np.dtype[Any]) -> object:
    kind = onnx.helper.np_dtype_to_tensor_dtype(dtype)
    return onnx.helper.make_tensor_value_info(name, kind, ["rows", columns])


def _features(model: Model, x: str, node: Callable[..., str], constant: Callable[..., str]) -> str:
    """An embedding's, before their gains. They and x are in float64, to keep close knots apart."""
    embedding = model.embedding
    columns, bins = np.array(embedding.columns), embedding.bins

    def by(operator: str, values: str, name: str, operand: Any, **attributes: object) -> str:
        operand = np.asarray(operand)
        return node(
            operator, [values, constant(f"{name}.by", operand, operand.dtype)], name, **attributes
        )

    lows, inverses = np.zeros((2, len(columns), bins))
    rises, starts = np.zeros((len(columns), bins, embedding.size)), []
    for c, (knots, values) in enumerate(plain_embedding(model)):
        used = len(knots) - 1
        lows[c, :used], inverses[c, :used] = knots[:-1], 1 / np.maximum(np.diff(knots), 1e-300)
        rises[c, :used] = np.diff(values, axis=0)
        starts.append(values[0])
    if model.x_shift is not None:
        x = by("Mul", by("Sub", x, "centred", model.x_shift), "standard", 1 / model.x_scale)
    chosen = by("Gather", x, "embedded", columns[:, None], axis=1)
    ways = by("Mul", by("Sub", chosen, "beyond", lows), "ways", inverses)
    ramps = by("Min", by("Max", ways, "risen", 0.0), "ramps", 1.0)
    sums = by("Einsum", ramps, "rises", rises, equation="rcb,cbs->rcs")
    functions = node("Flatten", [by("Add", sums, "functions", starts)], "functions.flat")
    if embedding.clip is not None:
        ratios = by(
            "Mul", x, "ratios", np.isin(np.arange(model.widths[0]), columns) / embedding.clip
        )
        squares = by("Add", node("Mul", [ratios, ratios], "squares"), "radicands", 1.0)
        x = node("Div", [x, node("Sqrt", [squares], "roots")], "clipped")
    return node("Concat", [x, functions], "features", axis=1)


def _graph(onnx: Any, model: Model) -> Any:
    helper, layers = onnx.helper, plain_layers(model)
    nodes, constants = [], []

    def constant(name: str, values: Array, dtype: np.dtype[Any] = model.dtype) -> str:
        constants.append(onnx.numpy_helper.from_array(narrowed(values, dtype), name))
        return name

    def node(operator: str, inputs: list[str], output: str, **attributes: int) -> str:
        nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
        return output

    def apply(formula: ast.expr, z: str, name: str) -> str:
        match formula:
            case ast.Call(func=ast.Name(id=operator), args=operands):
                inputs = [apply(each, z, f"{name}.{i}") for i, each in enumerate(operands)]
                return node(operator, inputs, name)
            case ast.Constant(value=number):
                return constant(name, np.array(number))
        return z

    def cast(values: str, dtype: np.dtype[Any]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(dtype)
        return node("Cast", [values], f"{values}.{dtype.name}", to=kind)

    def on_columns(operator: str, values: str, logs: tuple[int, ...], width: int, name: str) -> str:
        chosen = constant(f"{name}.logs", np.isin(np.arange(width), logs), np.dtype(bool))
        return node("Where", [chosen, node(operator, [values], f"{name}.all"), values], name)

    table = functools.partial(_table, onnx)

    # In the biases, a large shift would cancel the digits of x. Only its rounding goes there.
    values, x_dtype = "x", _input_dtype(model)
    if model.log_x:
        values = on_columns("Log", values, model.log_x, len(model.x_shift), "logarithms")
    if model.embedding_weights:
        values = cast(_features(model, cast(values, _WIDE), node, constant), model.dtype)
    elif model.x_shift is not None:
        rounded = narrowed(model.x_shift, x_dtype)
        values = node("Sub", [values, constant("x_shift", rounded, x_dtype)], "centred")
        values = values if x_dtype == model.dtype else cast(values, model.dtype)
        weights, biases = layers[0]
        layers[0] = weights, biases - (weights * (model.x_shift - rounded)).sum(axis=1)
    tied = len(model.weights) < len(layers)
    shift, scale = output_scaling(model)
    for layer, (weights, biases) in enumerate(layers):
        inputs = [
            values,
            constant(f"weights.{layer}", weights),
            constant(f"biases.{layer}", biases),
        ]
        sums = node("Gemm", inputs, f"sums.{layer}", transB=1)
        if layer + 1 == len(layers) and shift is not None and scale is not None:
            scaled = node("Mul", [cast(sums, _WIDE), constant("y_scale", scale, _WIDE)], "scaled")
            logs = output_logs(model)
            shifted = node(
                "Add", [scaled, constant("y_shift", shift, _WIDE)], "shifted" if logs else "y"
            )
            if logs:
                on_columns("Exp", shifted, logs, len(shift), "y")
        elif layer + 1 == len(layers):
            apply(_formula(model.output, model.dtype), sums, "y")
        else:
            name = "code" if tied else f"hidden.{layer}"
            values = apply(_formula(model.activation, model.dtype), sums, name)
    outputs = [
        table("y", len(layers[-1][1]), model.dtype if shift is None else _WIDE),
        *[table("code", len(layers[0][1]), model.dtype)] * tied,
    ]
    return helper.make_graph(
        nodes, "rsgcore", [table("x", model._core.architecture.inputs, x_dtype)], outputs, constants
    )


def _ensemble_graph(onnx: Any, ensemble: Model) -> Any:
    helper, nodes, constants = onnx.helper, [], []

    def node(operator: str, inputs: list[str], output: str, **attributes: int) -> str:
        nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
        return output

    results = []
    for place, member in enumerate(ensemble.members):
        own = onnx.compose.add_prefix_graph(_graph(onnx, member), f"members.{place}.")
        node("Cast", ["x"], own.input[0].name, to=own.input[0].type.tensor_type.elem_type)
        nodes.extend(own.node)
        constants.extend(own.initializer)
        results.append(node("Cast", [own.output[0].name], f"y.{place}", to=onnx.TensorProto.DOUBLE))
    constants.append(onnx.numpy_helper.from_array(np.array(len(results), _WIDE), "count"))

    def mean(terms: list[str], output: str) -> str:
        return node("Div", [node("Sum", terms, f"{output}.sum"), "count"], output)

    mean(results, "y")
    gaps = [node("Sub", [each, "y"], f"{each}.gap") for each in results]
    squares = [node("Mul", [gap, gap], f"{gap}.square") for gap in gaps]
    node("Sqrt", [mean(squares, "variance")], "spread")
    inputs, *_, outputs = ensemble.members[0].widths
    x = _table(onnx, "x", inputs, np.result_type(*map(_input_dtype, ensemble.members)))
    ends = [_table(onnx, name, outputs, _WIDE) for name in ("y", "spread")]
    return helper.make_graph(nodes, "rsgcore", [x], ends, constants)


def exported(model: Model) -> bytes:
    """Of a network, an autoencoder or an ensemble."""
    onnx = _extras.need("onnx", "onnx", "to_onnx")
    helper = onnx.helper
    graph = (_ensemble_graph if hasattr(model, "members") else _graph)(onnx, model)
    result = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="rsgcore",
        producer_version=_core.version,
    )
    helper.set_model_props(result, {key: json.dumps(each) for key, each in model.metadata.items()})
    return bytes(result.SerializeToString())
