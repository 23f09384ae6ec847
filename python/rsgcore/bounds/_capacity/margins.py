"""Margins, and what they say about noise on the inputs (RM section 3.1)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..._models._network import Network
from ..._support import _arguments
from ..._support._arrays import Array
from ..._support._logarithms import log10_of
from .._bound import Bound
from .classifier import Classifier


def output_margins(net: Network, x: ArrayLike, y: ArrayLike | None = None) -> Array:
    """Each row's distance to the nearest class boundary, in the last hidden layer (RM eq. 11).

    The class is the one with the highest logit, or for one output the logit's sign.

    Parameters
    ----------
    y : array-like, optional
        The right classes, in any form that the hinge loss takes. A row that the network gets wrong
        then has a negative margin. By default, the predicted classes.
    """
    return Classifier(net, x, y).margins()


def certified_radius(net: Network, x: ArrayLike) -> Array:
    """For each row, a distance in x's own units within which the predicted class cannot change.

    It is the output margin over K, the product of each hidden layer's Lipschitz constant and
    spectral norm (RM eq. 15, with K for the supremum). It is proved, in exact arithmetic, for the
    logits of `predict` and Euclidean distances. It is infinite if no input changes the class.
    """
    classifier = Classifier(net, x, None)
    margins, log_stretch = classifier.margins(), classifier.log_stretch()
    if log_stretch == -math.inf:
        return np.full_like(margins, np.inf)
    with np.errstate(divide="ignore", over="ignore"):
        radii: Array = np.exp(np.log(margins) - log_stretch)
    return radii


def robust_hinge(
    net: Network, x: ArrayLike, y: ArrayLike, *, noise: float, certified: bool = False
) -> Bound:
    """The mean hinge loss of the logits, when each row may move by up to `noise` (RM eq. 9).

    Its terms are the hinge loss, and ``noise * A * mean(norm(J))``, with J the Jacobian of the last
    hidden layer and A the norm of the keep-scaled output weights; with several classes, the largest
    distance from a row's own class's weights to another's. Without standardizing, this is the
    objective that ``jacobian_penalty=noise * A`` trains. It is right only to first order, so the
    true worst case can be higher.

    Parameters
    ----------
    noise : float
        c, in x's own units.
    certified : bool
        Use `certified_radius`'s K in place of the Jacobian, which makes the bound a proved one.
    """
    log10_noise = log10_of(_arguments.not_negative("noise", noise))
    certified = _arguments.flag("certified", certified)
    if y is None:
        raise TypeError("y must be the rows' classes, not None")
    classifier = Classifier(net, x, y)
    hinge = float(np.maximum(1 - classifier.leads.min(axis=1), 0).mean())
    reach = classifier.distances.max(axis=1)
    if certified:
        log10_noise += classifier.log_stretch() / math.log(10)
    else:
        reach = reach * classifier.jacobian_norms()
    return Bound(
        log10_terms={
            "hinge": log10_of(hinge),
            "noise": log10_noise + log10_of(float(reach.mean())),
        },
        source="RM eq. 9, with spectral norms" if certified else "RM eq. 9",
        assumptions=(
            "each row moves by at most noise, in Euclidean distance",
            *([] if certified else ["the hidden layers are linear within that distance (eq. 8)"]),
        ),
        status="proved" if certified else "published",
    )
