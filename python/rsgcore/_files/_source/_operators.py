"""An activation's value and slope, from its formula in ONNX's operators."""

import ast
import re

from ... import _core
from ._language import Routine, Variable

# Each operator's value, and its derivative by each operand. {v} is that value. A kink has the slope
# of its left side, and NaN passes. Fortran may compute both sides of a choice: neither overflows.
_OPERATORS = {
    "Identity": ("{0}", "1"),
    "Neg": ("-{0}", "-1"),
    "Add": ("{0} + {1}", "1", "1"),
    "Sub": ("{0} - {1}", "1", "-1"),
    "Mul": ("{0} * {1}", "{1}", "{0}"),
    "Div": ("{0} / {1}", "1 / {1}", "-{v} / {1}"),
    "Abs": ("abs({0})", "1 if {0} > 0 else -1"),
    "Sqrt": ("sqrt({0})", "0.5 / {v}"),
    "Exp": ("exp({0})", "{v}"),
    "Log": ("log({0})", "1 / {0}"),
    "Sin": ("sin({0})", "cos({0})"),
    "Cos": ("cos({0})", "-sin({0})"),
    "Erf": ("erf({0})", "1.1283791670955126 * exp(-({0} * {0}))"),
    "Tanh": ("tanh_KIND({0})", "(1 - {v}) * (1 + {v})"),
    "Sigmoid": ("sigmoid_KIND({0})", "{v} * (1 - {v})"),
    "Softplus": ("(0 if {0} < 0 else {0}) + log(1 + exp(-abs({0})))", "sigmoid_KIND({0})"),
    "Relu": ("0 if {0} < 0 else {0}", "1 if {0} > 0 else 0"),
    "LeakyRelu": ("0.01 * {0} if {0} < 0 else {0}", "1 if {0} > 0 else 0.01"),
    "Elu": ("exp(-abs({0})) - 1 if {0} < 0 else {0}", "1 if {0} > 0 else {v} + 1"),
}

# A library's tanh would take most of a small network's time. The fraction is Lambert's, to seven
# terms, and is within 2e-17 after doubling. Its factor 2^-17 keeps p and q within float32's range.
_FUNCTIONS = {
    "tanh": (
        "A continued fraction for tanh(z / 8), whose argument is then doubled three times.",
        """\
a = 0.125 * z
a = sign(2.5, a) if abs(a) > 2.5 else a
r = a * a
p = a * (135135 + r * (17325 + r * (378 + r))) * 7.62939453125e-06
q = (135135 + r * (62370 + r * (3150 + r * 28))) * 7.62939453125e-06
r = 2 * p * q
q = p * p + q * q
p = 2 * r * q
q = r * r + q * q
value = 2 * p * q / (p * p + q * q)""",
    ),
    "sigmoid": (
        "1 / (1 + exp(-z)), without overflow.",
        "a = exp(-abs(z))\nvalue = (a if z < 0 else 1) / (1 + a)",
    ),
}


def _differentiated(node: ast.expr, z: str, known: str | None) -> tuple[str, str]:
    match node:
        case ast.Call(func=ast.Name(id=operator), args=operands):
            values, slopes = zip(
                *(_differentiated(each, z, None) for each in operands), strict=True
            )
            formula, *partials = _OPERATORS[operator]
            value = f"({formula.format(*values)})"
            terms = [
                " * ".join(
                    each
                    for each in (f"({partial.format(*values, v=known or value)})", slope)
                    if each != "(1)"
                )
                for partial, slope in zip(partials, slopes, strict=True)
                if slope != "(0)"
            ]
            return value, f"({' + '.join(term or '1' for term in terms) or 0})"
        case ast.Name():
            return z, "(1)"
    return f"({ast.unparse(node)})", "(0)"


def value_and_slope(function: str, z: str, value: str, kind: str) -> tuple[str, str]:
    """Of an activation or a pointwise output. The slope may read the first from `value`."""
    formula = "Exp(z)" if function == "exp" else _core.activations[function].onnx
    first, second = _differentiated(ast.parse(formula, mode="eval").body, z, value)
    return first.replace("KIND", kind), second.replace("KIND", kind)


def functions_for(routines: list[Routine]) -> list[Routine]:
    """Those that these routines call."""
    calls = re.findall(
        rf"\b({'|'.join(_FUNCTIONS)})_(float\d\d)\(", " ".join(r.body for r in routines)
    )
    found = []
    for name, kind in sorted(set(calls)):
        comment, body = _FUNCTIONS[name]
        variables = {"z": Variable(kind, (), "in")}
        variables |= dict.fromkeys(re.findall(r"^\w+", body, re.M), Variable(kind))
        found.append(Routine(f"{name}_{kind}", comment, variables, body, function=True))
    return found
