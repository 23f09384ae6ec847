"""One network's scores, as its record holds them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import losses
from .._models._network import Network
from .._support._arguments import only
from .._support._arrays import Array
from .._workflow import _report, _scores
from .._workflow._table_model import flat_score

Score = dict[str, Any]


def _recorded(outputs: Array, y: Array, names: Sequence[str]) -> Score:
    """As one network's record has it: an error for each target, and None for no R squared."""
    found = _scores.scores(outputs, y, None, names)
    if y.ndim == 1:
        return only(found, ["accuracy", "balanced_accuracy"])
    errors = {name: found.get(f"rmse({name})", found["rmse"]) for name in names}
    return {"r2": None if math.isnan(found["r2"]) else found["r2"], "rmse": errors}


def of_quantiles(predicted: Array, y: Array, names: Sequence[str], levels: Array) -> Score:
    """Each one's pinball loss, and the share of rows that are at or below it."""
    errors = predicted - y
    found = {"pinball": np.maximum(-levels * errors, (1 - levels) * errors), "below": errors >= 0}
    return {
        key: dict(zip(names, each.mean(axis=0).tolist(), strict=True))
        for key, each in found.items()
    }


def value_names(net: Network) -> list[str]:
    """Its targets' names, if any. Several quantiles of one target are told by their levels."""
    names: list[str] = net.metadata.get("targets", [])
    if isinstance(net.loss, losses.Quantile) and len(names) < np.size(net.loss.levels) > 1:
        return [f"{(names or ['prediction'])[0]} q{level}" for level in np.array(net.loss.levels)]
    return names


def scores(outputs: Array, y: Array, y_train: Array, net: Network) -> Score:
    """The baseline says the training rows' commonest class, their mean, or their quantile."""
    if "labels" in net.metadata:
        counts = np.bincount(y_train, minlength=outputs.shape[1])
        return {"score": _recorded(outputs, y, ()), "baseline": _recorded(counts, y, ())}
    names = value_names(net) or [str(column + 1) for column in range(y.shape[1])]
    if isinstance(net.loss, losses.Quantile):
        levels = np.broadcast_to(net.loss.levels, y.shape[1])
        usual = np.quantile(y_train, levels, axis=0).diagonal()
        return {
            "score": of_quantiles(outputs, y, names, levels),
            "baseline": of_quantiles(usual, y, names, levels),
        }
    mean = y_train.mean(axis=0)
    return {"score": _recorded(outputs, y, names), "baseline": _recorded(mean, y, names)}


def in_words(score: Score) -> str:
    if "pinball" in score:
        return "; ".join(
            f"{name}: pinball loss {loss:.4g}, {score['below'][name]:.0%} of rows below"
            for name, loss in score["pinball"].items()
        )
    return _report.in_words(flat_score(score))


def worse_than_baseline(score: Score, baseline: Score) -> bool:
    if "accuracy" in score:
        return bool(score["balanced_accuracy"] <= baseline["balanced_accuracy"])
    measure = "pinball" if "pinball" in score else "rmse"
    return all(error >= baseline[measure][name] for name, error in score[measure].items())
