"""The RSG paper's experiments, behind ``rsgcore study``.

A study is a function that returns a `Result`. Each states its claims beside its measurements, and
`verdicts` decides them all.
"""

import dataclasses
import os
from collections.abc import Callable
from typing import Any

from .._core import version
from . import (
    agreement,
    autoencoders,
    designs,
    drawing,
    formulas,
    lab,
    networks,
    optimality,
    predicted,
    results,
    stopping,
)
from .results import Result
from .sample import Sample
from .settings import BATCH_SIZE, WINDOW, Scale


@dataclasses.dataclass(frozen=True)
class Study:
    source: str  # in the paper
    title: str
    find: Callable[..., Result]
    trains: bool = True  # then `find` takes a `Lab`


STUDIES = {
    "widths": Study("Figures 1-4a", "Widths of an autoencoder", autoencoders.widths),
    "box": Study("Figures 1-4b", "Box and denoising", autoencoders.box),
    "denoising": Study("Figures 1-4c", "Widths and denoising", autoencoders.denoising),
    "moments": Study("Figures 1-4b, c", "The data's moments", autoencoders.moments),
    "depth": Study("Figures 1-4d", "Depth and width", networks.depth),
    "dropout": Study("Figures 1-4e", "Dropout", networks.dropout),
    "pretraining": Study("Figures 1-4f", "Pretraining and dropout", networks.pretraining),
    "stopping": Study("Figure 5", "Stopping distributions", stopping.stopping),
    "predicted": Study("Figure 6", "Predicted against observed", predicted.predicted),
    "optimality": Study("Section 7", "Local optimality", optimality.optimality),
    "layer-bounds": Study("Figure 7", "Bounds for one layer", formulas.layer_bounds, False),
    "network-bounds": Study("Figure 8", "Bounds for networks", formulas.network_bounds, False),
    "keep-rates": Study("Figure 9", "Keep rates in the bounds", formulas.keep_rates, False),
    "designs": Study("Figure 10", "Designed widths", designs.designs, False),
    "agreement": Study("Figures 12-14", "Agreement between designs", agreement.agreement),
    "sites": Study("Section 8.3", "Two sites", agreement.sites),
}


def _settings(used: lab.Lab) -> dict[str, Any]:
    return {
        "seeds": list(range(used.scale.seeds)),
        "iterations": used.scale.iterations,
        "window": WINDOW,
        "measure_every": used.scale.every,
        "batch_size": BATCH_SIZE,
        "outputs": used.sample.outputs,
    }


def run(name: str, sample: Sample, scale: Scale) -> tuple[dict[str, Any], bytes]:
    """A study's numbers, and its figure as a PNG file."""
    study = STUDIES[name]
    if study.trains:
        result = study.find(used := lab.Lab(sample, scale))
        data, settings, trained = sample.description, _settings(used), used.trained
        shown = os.path.basename(sample.name)
        caption = f"{shown}, {len(sample):,} rows; {scale.seeds} seeds' median"
        caption += "" if isinstance(result.panels[0], results.Grid) else " and range"
    else:
        result, data, settings, trained = study.find(), None, {}, []
        caption = "from the paper's formulas, with no data"
    numbers = {
        "study": name,
        "source": study.source,
        "version": version,
        "data": data,
        "settings": {**settings, **result.settings},
        "networks": trained,
        "claims": [results.claim_numbers(claim) for claim in result.claims],
        "panels": [results.panel_numbers(panel) for panel in result.panels],
    }
    drawn = drawing.figure(result, f"{study.title} ({study.source})", caption)
    return numbers, drawing.png(drawn)
