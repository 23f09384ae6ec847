"""How good predictions are, beside those that ignore the inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import losses
from .._models._network import Network
from .._support._arrays import Array

Score = dict[str, Any]


def of_classes(predicted: Array | int, y: Array) -> Score:
    right = np.equal(predicted, y)
    recalls = [right[y == label].mean() for label in np.unique(y)]
    return {"accuracy": float(right.mean()), "balanced_accuracy": float(np.mean(recalls))}


def of_values(predicted: Array, y: Array, names: Sequence[str]) -> Score:
    """R squared is the mean over the targets, and None if one of them does not vary."""
    errors, spread = np.square(predicted - y).mean(axis=0), y.var(axis=0)
    return {
        "r2": float(np.mean(1 - errors / spread)) if np.ptp(y, axis=0).all() else None,
        "rmse": dict(zip(names, np.sqrt(errors).tolist(), strict=True)),
    }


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
        commonest = int(np.bincount(y_train).argmax())
        return {
            "score": of_classes(outputs.argmax(axis=1), y),
            "baseline": of_classes(commonest, y),
        }
    names = value_names(net) or [str(column + 1) for column in range(y.shape[1])]
    if isinstance(net.loss, losses.Quantile):
        levels = np.broadcast_to(net.loss.levels, y.shape[1])
        usual = np.quantile(y_train, levels, axis=0).diagonal()
        return {
            "score": of_quantiles(outputs, y, names, levels),
            "baseline": of_quantiles(usual, y, names, levels),
        }
    mean = y_train.mean(axis=0)
    return {"score": of_values(outputs, y, names), "baseline": of_values(mean, y, names)}


def in_words(score: Score) -> str:
    if "accuracy" in score:
        return f"accuracy {score['accuracy']:.3f}, balanced {score['balanced_accuracy']:.3f}"
    if "pinball" in score:
        return "; ".join(
            f"{name}: pinball loss {loss:.4g}, {score['below'][name]:.0%} of rows below"
            for name, loss in score["pinball"].items()
        )
    several = len(score["rmse"]) > 1
    errors = (f"{value:.4g}" + f" ({name})" * several for name, value in score["rmse"].items())
    fit = "" if score["r2"] is None else f"R2 {score['r2']:.3f}, "
    return f"{fit}RMSE {', '.join(errors)}"


def worse_than_baseline(score: Score, baseline: Score) -> bool:
    if "accuracy" in score:
        return bool(score["balanced_accuracy"] <= baseline["balanced_accuracy"])
    measure = "pinball" if "pinball" in score else "rmse"
    return all(error >= baseline[measure][name] for name, error in score[measure].items())
