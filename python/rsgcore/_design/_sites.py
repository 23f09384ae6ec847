"""A multi-centre study's protocol, and what each site records under it (section 8.2)."""

import base64
import dataclasses
import hashlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import diagnostics
from .._models._dataset import Dataset, as_dataset
from .._models._network import Network
from .._support import _arguments, _arrays
from .._training._loading import Source
from .._training._run import Run
from .._training._trainer import load
from ..stopping import Tail
from . import _fitting

PROTOCOL, RECORD = "study", "site"  # the keys in a network's metadata
_LOCAL = ("threads", "device", "progress", "checkpoint", "callback", "record_every", "validation")
NOT_IN_A_PROTOCOL = (*_LOCAL, "patience", "stopping", "schedule")


def with_protocol(
    net: Network,
    options: dict[str, Any],
    tail: int,
    alpha: Sequence[float] | None,
    pretrain_iterations: int | Sequence[int] | None,
) -> Network:
    _fitting.refuse_without_pretraining(alpha, pretrain_iterations=pretrain_iterations)
    if pretrain_iterations is not None:
        hidden = len(net.weights) - 1
        for iterations in _arguments.spread(
            "pretrain_iterations", pretrain_iterations, _arguments.integer, hidden, "hidden layer"
        ):
            with _arguments.blaming("pretrain_iterations"):
                _fitting.check_options(net, {"iterations": iterations})
    tail = min(
        _arguments.count("tail", tail),
        _arguments.count("iterations", options["iterations"]),
    )
    _fitting.check_options(net, options | {"stopping": Tail(tail)})
    if taken := net.metadata.keys() & {PROTOCOL, RECORD}:
        raise ValueError(f"a study needs the key {min(taken)!r} of metadata for itself")
    protocol = {
        "options": options,
        "tail": tail,
        "alpha": alpha,
        "pretrain_iterations": pretrain_iterations,
    }
    return net.replace(metadata={**net.metadata, PROTOCOL: protocol})


def train_site(
    study: Network | Source,
    x: ArrayLike | Dataset,
    y: ArrayLike | None = None,
    *,
    site: str,
    unlabeled: ArrayLike | Dataset | None = None,
    **options: Any,
) -> Run[Network]:
    """Train a study's network on one site's rows, by the study's protocol.

    The `metadata` of the run's network has all that `compare_sites` needs: the site's name, its
    number of rows, and the objective and projected gradient on them. Save it and send it back.

    Parameters
    ----------
    study : Network, path or bytes
        From `Design.study`.
    x, y : array-like
        As for `train`.
    site : str
        A name for the comparison.
    unlabeled : array-like or Dataset, optional
        The rows to pretrain on, if the design has pretraining. By default `x`.
    **options
        `seed`, for a replicate: by default it is the study's, and all sites stop at the same R.
        Also `threads`, `device`, `progress`, `checkpoint`, `callback`, `record_every` and
        `validation`, as for `train`.
    """
    _arguments.check_keywords("train_site", options, ["unlabeled", "seed", *_LOCAL])
    site, start = _arguments.text("site", site), opened("study", study)
    data = as_dataset(x, y, start._core)
    if RECORD in start.metadata or not isinstance(protocol := start.metadata.get(PROTOCOL), dict):
        raise ValueError("study must come from Design.study, and not have been trained by a site")
    if options.get("seed") is None:
        options.pop("seed", None)
    run = _fitting.fit(
        start,
        data,
        protocol["options"] | options | {"stopping": Tail(protocol["tail"])},
        alpha=protocol["alpha"],
        unlabeled=unlabeled,
        pretrain_iterations=protocol["pretrain_iterations"],
    )
    gradient = diagnostics.projected_gradient(run.network, data, learning_rate=run.learning_rate)
    flat = _arrays.flattened(gradient.weights, gradient.biases)
    record = {
        "name": site,
        "rows": data._core.counted(),
        "objective": gradient.loss,
        "gradient": base64.b64encode(flat.astype(_stored(start)).tobytes()).decode(),
        "start": _digest(start),
        "end": _digest(run.network),
    }
    network = run.network.replace(metadata={**start.metadata, RECORD: record})
    return dataclasses.replace(run, network=network)


@dataclasses.dataclass(frozen=True)
class Record:
    name: str
    rows: int
    objective: float
    gradient: NDArray[np.float64]
    start: str  # equal for networks from the same architecture and initial weights
    task: tuple[object, ...]  # equal for networks whose objectives can be compared


def record_of(name: str, source: Network | Source) -> Record:
    net = opened(name, source)
    record = net.metadata.get(RECORD)
    if not isinstance(record, dict) or "end" not in record:
        raise ValueError(f"{name} has no site's record: it must come from train_site")
    if record["end"] != _digest(net):
        raise ValueError(
            f"{name} was changed after train_site, so its record is of another network"
        )
    gradient = np.frombuffer(base64.b64decode(record["gradient"]), _stored(net))
    scale = None if net.y_scale is None else tuple(net.y_scale)
    return Record(
        record["name"],
        record["rows"],
        record["objective"],
        gradient.astype(np.float64),
        record["start"],
        (net.widths[0], net.widths[-1], net.loss, scale),
    )


def opened(name: str, source: Any) -> Network:
    if isinstance(source, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(
        source, "read"
    ):
        source = load(source)
    net: Network = _arguments.instance(name, source, Network, "an rsgcore.Network, or its file")
    return net


def _stored(net: Network) -> np.dtype[Any]:
    return net.dtype.newbyteorder("<")


def _digest(net: Network) -> str:
    """Of what decides the objective. It does not depend on the file format, or on metadata."""
    kind = (net.widths, net.activation, net.output, net.loss, net.keep, net.box, net.max_norm)
    logs = repr((net.log_x, net.log_y)) if net.log_x + net.log_y else ""
    digest = hashlib.sha256((repr(kind) + logs).encode())
    for part in (*net.weights, *net.biases, net.x_shift, net.x_scale, net.y_shift, net.y_scale):
        digest.update(b"" if part is None else part.astype("<f8").tobytes())
    return digest.hexdigest()
