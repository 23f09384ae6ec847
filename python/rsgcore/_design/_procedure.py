"""From goodness criteria to widths and a keep rate: the first half of Tables 3 and 4."""

import math
from collections.abc import Sequence

from .._support import _arguments
from .._support._errors import Message, Option, refusal
from .._support._logarithms import from_log10, shown
from . import _checks, _system
from ._design import Design
from ._system import ROUNDING, USUAL_KEEP, Equation, Vector, fixed

_EQUIVALENCE_LIMIT = 65 / 4  # on alpha_l d_(l+1), in Corollary 19


def design(
    input_width: int,
    *,
    depth: int,
    phi: float | Sequence[float] | None = None,
    psi: float | Sequence[float] | None = None,
    alpha: float | Sequence[float] | None = None,
    phi_last: float,
    phi_fit: float | None = None,
    output_width: int | None = None,
    keep: float | None = None,
    transferable: bool = True,
) -> Design:
    """The widths and keep rate that meet goodness criteria (RSG Tables 2 to 4).

    Smaller criteria give wider layers. `propose_designs` finds criteria from data.

    Parameters
    ----------
    input_width : int
        d_0.
    depth : int
        L, the number of layers of weights: at least 2.
    phi : float or list of L - 2 floats
        Without pretraining (Table 4): Phi_l = 1 / (keep d_(l-1) d_l d_(l+1)).
    psi : float or list of L - 2 floats
        With pretraining (Table 3), in place of `phi`: Psi_l alpha_l stands for Phi_l (eq. 40).
    alpha : float or list of L - 1 floats
        The squared projected gradient that each hidden layer is pretrained to. In a list of L - 2,
        the last entry serves the last hidden layer too.
    phi_last : float
        Phi_L = keep / (d_(L-1) d_L).
    phi_fit : float, optional
        Phi_f = keep^2 / d_L. It is needed unless `output_width` and `keep` are both given.
    output_width : int, optional
        d_L.
    keep : float, optional
        zeta, for the input of every layer.
    transferable : bool
        How to settle `output_width` and `keep` if neither is given. True follows a convention, so
        that every site gets the same widths: a keep rate of 0.5, or with pretraining
        d_L = ceil(65 / (4 alpha_(L-1))). False makes the hidden widths as even as it can.

    Raises
    ------
    ValueError
        If criteria clash, or need a keep rate above 1 or a layer without units.
    """
    input_width = _arguments.count("input_width", input_width)
    depth = _checks.depth(depth)
    phi_last = _arguments.positive("phi_last", phi_last)
    phi_fit = _arguments.optional("phi_fit", phi_fit, _arguments.positive)
    output_width = _arguments.optional("output_width", output_width, _arguments.count)
    keep = _arguments.optional("keep", keep, _arguments.probability)
    transferable = _arguments.flag("transferable", transferable)
    if phi_fit is None and (output_width is None or keep is None):
        raise refusal(
            "phi_fit",
            "is needed unless ",
            Option("output_width"),
            " and ",
            Option("keep"),
            " are both given",
            kind=TypeError,
        )
    alphas = _alphas(alpha, depth)
    log_phi = _lower_criteria(phi, psi, alphas, depth)
    equations = _system.criteria(input_width, log_phi, phi_last, phi_fit)
    if output_width is not None:
        equations.append(fixed("output_width", depth, output_width))
    if keep is not None:
        equations.append(fixed("keep", -1, keep))
    notes: list[str] = []
    if phi_fit is not None and output_width is None and keep is None:
        choose = _conventional if transferable else _most_even
        equations.append(choose(equations, depth, phi_fit, alphas, notes))
    solution = _system.solve(equations, depth)
    exact = _widths(solution[:-1])
    widths = (input_width, *map(round, exact[1:]))
    return Design(
        widths=widths,
        exact_widths=exact,
        keep=keep or _solved_keep(solution[-1], exact[-1]),
        phi=tuple(float(f"{math.exp(each):.13g}") for each in log_phi.values()),
        phi_last=phi_last,
        phi_fit=phi_fit,
        alpha=alphas,
        notes=(*notes, *_beyond_equivalence(widths, alphas)),
        _keep_is_given=keep is not None,
    )


def _alphas(alpha: object, depth: int) -> tuple[float, ...] | None:
    if alpha is None:
        return None
    if _arguments.is_list(alpha):
        given = _arguments.each("alpha", alpha, _arguments.positive)
        alpha = given + given[-1:] if len(given) == depth - 2 else given
    alphas = _arguments.spread("alpha", alpha, _arguments.positive, depth - 1, "hidden layer")
    if max(alphas) >= 1:
        raise refusal("alpha", f"must be below 1 (eq. 38), not {max(alphas)}")
    return alphas


def _lower_criteria(
    phi: object, psi: object, alphas: tuple[float, ...] | None, depth: int
) -> dict[str, float]:
    name, given, other = ("phi", phi, psi) if alphas is None else ("psi", psi, phi)
    if other is not None or (given is None and depth > 2):
        raise Message(
            "give either ",
            Option("phi"),
            ", or for pretraining both ",
            Option("psi"),
            " and ",
            Option("alpha"),
        ).error(TypeError)
    given = () if given is None else given
    values = _arguments.spread(name, given, _arguments.positive, depth - 2, "layer but the top two")
    factors = alphas or (1.0,) * depth
    return {f"{name}[{i}]": math.log(v) + math.log(factors[i]) for i, v in enumerate(values)}


def _output_limit(alphas: tuple[float, ...] | None) -> float:
    limit = _EQUIVALENCE_LIMIT / alphas[-1] if alphas else math.inf
    return math.ceil(round(limit, 9)) if math.isfinite(limit) else limit


def _conventional(
    _: list[Equation],
    depth: int,
    phi_fit: float,
    alphas: tuple[float, ...] | None,
    notes: list[str],
) -> Equation:
    if alphas:
        width = _output_limit(alphas)
        if math.log(width * phi_fit) <= ROUNDING:
            return fixed(f"the transferable output width of {width}", depth, width)
        notes.append(
            f"Table 3's output width of {width} needs a keep rate of "
            f"{math.sqrt(width * phi_fit):.3g}, so the rate is {USUAL_KEEP}, as in eq. 46."
        )
    return fixed(f"the transferable keep rate of {USUAL_KEEP}", -1, USUAL_KEEP)


def _most_even(
    equations: list[Equation],
    depth: int,
    phi_fit: float,
    alphas: tuple[float, ...] | None,
    _: list[str],
) -> Equation:
    """The variance is convex in log d_L, so the best that is allowed is the nearest to the best."""
    most = min(-math.log(phi_fit), math.log(_output_limit(alphas) - 1))
    best = _system.solve(equations, depth)[depth]
    return Equation("the range of the output width", {depth: 1}, min(max(best, 0), most))


def _widths(logarithms: Vector) -> tuple[float, ...]:
    widths = []
    for level, log10 in enumerate(logarithms / math.log(10)):
        if not 0.5 < (width := from_log10(log10)) < math.inf:
            raise ValueError(
                f"the criteria ask for widths[{level}] = {shown(log10)}, which no layer can have. "
                "Smaller criteria give wider layers; propose_designs finds some that suit your data"
            )
        widths.append(float(f"{width:.12g}"))  # so that a whole answer is whole
    return tuple(widths)


def _solved_keep(logarithm: float, output_width: float) -> float:
    if logarithm > ROUNDING:
        raise refusal(
            "phi_fit",
            "and ",
            Option("output_width"),
            f" clash: they need a keep rate of "
            f"{shown(logarithm / math.log(10))}. For one of at most 1, phi_fit must be at most "
            f"1 / output_width = {1 / output_width:.6g}",
        )
    return min(1.0, float(f"{math.exp(logarithm):.12g}"))


def _beyond_equivalence(widths: tuple[int, ...], alphas: tuple[float, ...] | None) -> list[str]:
    return [
        f"alpha[{i}] * widths[{i + 2}] is {alpha * widths[i + 2]:.4g}. Corollary 19 calls designs "
        "equivalent only while that is below 65/4."
        for i, alpha in enumerate(alphas or ())
        if alpha * widths[i + 2] > _EQUIVALENCE_LIMIT
    ]
