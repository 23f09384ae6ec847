"""Layer-wise pretraining, as in `rsgcore.pretrain`, but by epochs and on any `Rows`.

Codes are computed as they are needed, so that none of the rows are held twice.
"""

from typing import Any

import numpy as np

from .. import _core
from .._models._autoencoder import Autoencoder
from .._models._dataset import Dataset
from .._models._network import Network
from .._support import _arguments
from .._support._arrays import Array
from .._training import _loading
from .._training._pretrain import pretrain
from ._descent import Descent, Method
from ._parameters import Parameters
from ._rows import Computed, Rows, Table, values_after
from ._threads import Share

_KEEP = _arguments.defaults_of(pretrain)["denoise_keep"]


def stacked(labelled: Rows, unlabeled: Table | None) -> Rows:
    """Without targets. An unlabelled row weighs as much as the mean labelled one that counts."""
    weight, count = labelled.weight, len(labelled)
    others = Rows(np.empty((0, labelled.width)) if unlabeled is None else unlabeled)
    if weight is not None:
        weight = np.concatenate([weight, np.full(len(others), weight[weight > 0].mean())])

    def take(numbers: Array) -> Array:
        own = numbers < count
        first = labelled.inputs(numbers[own])
        if own.all():
            return first
        second = others.inputs(numbers[~own] - count)
        block = np.empty((len(numbers), labelled.width), np.result_type(first, second))
        block[own], block[~own] = first, second
        return block

    return Rows(Computed((count + len(others), labelled.width), take, labelled.width), None, weight)


def _encoded(rows: Rows, encoder: Autoencoder, share: Share) -> Rows:
    def take(numbers: Array) -> Array:
        return values_after(encoder, 1, share(), rows.inputs(numbers))

    codes = Computed((len(rows), encoder.hidden), take, max(rows.widest, encoder.hidden))
    return Rows(codes, None, rows.weight)


def _extremes(rows: Rows) -> Dataset:
    """The least and the greatest input, which is all that the choice of a decoder needs."""
    ranges = [data._core.target_range() for data, _ in rows.pieces(np.arange(len(rows)))]
    return Dataset(np.array(ranges))


def pretrained(
    given: Parameters,
    net: Network,
    rows: Rows,
    epochs: int,
    random: np.random.RandomState,
    share: Share,
) -> Network:
    core = net._core
    extremes, order = _extremes(rows), np.arange(len(rows))
    for layer in range(_core.layers_to_pretrain(core.architecture)):
        descent: Descent[Any] = Descent(
            _loading.model_around(_core.layer_autoencoder(core, layer, _KEEP, extremes._core)),
            Method.of(given, "adam"),
            given.alpha,
            share,
            batch_size=given._batch_rows(len(rows)),
            seed=random.randint(2**63, dtype=np.int64),
            device=given.device,
        )
        for epoch in range(1, epochs + 1):
            if given.shuffle:
                random.shuffle(order)
            loss = sum(descent.epoch(rows, order))
            if given.verbose:
                print(f"Pretraining layer {layer}, epoch {epoch}, loss = {loss:.8f}")
        encoder = descent.trainer.network
        core = _core.with_encoder(core, layer, encoder._core)
        rows = _encoded(rows, encoder, share)
    result: Network = net._template.around(core)
    return result
