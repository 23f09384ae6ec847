"""How good predictions are, beside those that ignore the inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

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


def scores(outputs: Array, y: Array, y_train: Array, metadata: Mapping[str, Any]) -> Score:
    """The baseline says the training rows' commonest class, or their mean."""
    if "labels" in metadata:
        commonest = int(np.bincount(y_train).argmax())
        return {
            "score": of_classes(outputs.argmax(axis=1), y),
            "baseline": of_classes(commonest, y),
        }
    names = metadata.get("targets") or [str(column + 1) for column in range(y.shape[1])]
    mean = y_train.mean(axis=0)
    return {"score": of_values(outputs, y, names), "baseline": of_values(mean, y, names)}


def in_words(score: Score) -> str:
    if "accuracy" in score:
        return f"accuracy {score['accuracy']:.3f}, balanced {score['balanced_accuracy']:.3f}"
    several = len(score["rmse"]) > 1
    errors = (f"{value:.4g}" + f" ({name})" * several for name, value in score["rmse"].items())
    fit = "" if score["r2"] is None else f"R2 {score['r2']:.3f}, "
    return f"{fit}RMSE {', '.join(errors)}"


def worse_than_baseline(score: Score, baseline: Score) -> bool:
    if "accuracy" in score:
        return bool(score["balanced_accuracy"] <= baseline["balanced_accuracy"])
    return all(error >= baseline["rmse"][name] for name, error in score["rmse"].items())
