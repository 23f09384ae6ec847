"""Every option and pair of options, and a problem to try them on."""

import itertools

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore.optimizers import Adam, AdamW
from rsgcore.schedules import Cosine, Power
from support import MASKS, autoencoder, examples, network

# For each thing that can be chosen, what it adds to the model's arguments and to the trainer's.
CHOICES = {
    "model": [({"tied": True}, {})],
    "masks": [({"mask_per": per}, {}) for per in MASKS[1:]],
    "constraint": [({"box": 0.3}, {}), ({"max_norm": 0.8}, {})],
    "bias": [({"bias": False}, {})],
    "activation": [({"activation": name}, {}) for name in ("tanh", "leaky_relu")],
    "dtype": [({"dtype": "float32"}, {})],
    "weights": [({"weighted": True}, {})],
    "update": [({}, {"update": "sequential"})],
    "penalty": [({}, {"jacobian_penalty": 0.2, "jacobian_probes": n}) for n in (1, 3, "exact")],
    "schedule": [({}, {"schedule": each}) for each in (Power(0.5), Cosine(20, 3))],
    # At Adam's usual epsilon, a gradient that is all rounding error would make a whole step.
    "optimizer": [
        *(({}, {"optimizer": each}) for each in ("momentum", "nesterov", Adam(epsilon=0.1))),
        ({}, {"optimizer": AdamW(epsilon=0.1), "weight_decay": 0.3}),
    ],
    "decay": [({}, {"weight_decay": 0.1})],
    "sampling": [({}, {"sampling": "shuffle"})],
    "scaling": [({"standardized": True}, {})],
    "frozen": [({}, {"learning_rate": [0.2, 0, 0.1]})],
}


def combinations(on_gpu=False):
    for count in (1, 2):
        for kinds in itertools.combinations(CHOICES.values(), count):
            for chosen in itertools.product(*kinds):
                model, options = (
                    {k: v for part in parts for k, v in part.items()}
                    for parts in zip(*chosen, strict=True)
                )
                if on_gpu and (model.get("mask_per") == "weight" or "jacobian_penalty" in options):
                    continue
                if not model.get("tied") or not {"mask_per", "update", "learning_rate"} & {
                    *model,
                    *options,
                }:
                    yield pytest.param(
                        model,
                        options,
                        id=",".join(f"{k}={v}" for k, v in (model | options).items()),
                    )


def problem(widths, rows, tied=False, weighted=False, standardized=False, **model):
    model = {"keep": 0.7, "dtype": "float64", **model}
    if standardized and tied:
        model["output"] = "linear"
    net = autoencoder(*widths[:2], **model) if tied else network(widths, **model)
    data = rsg.Dataset(*examples(net, rows), np.arange(rows) % 4 if weighted else None)
    return net.standardized(data) if standardized else net, data
