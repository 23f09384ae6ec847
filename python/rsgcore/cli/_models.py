"""A model's file read back: its size, and whether it tells classes."""

import collections
import math
from typing import Any

from .._models._autoencoder import Autoencoder
from .._models._ensemble import Ensemble
from .._models._network import Network
from .._workflow._table_model import TableModel, load, with_metadata
from ..bounds._capacity.classifier import can_classify
from . import _record, _values


def opened(path: str) -> Network | Autoencoder | Ensemble:
    """The model in a file. Of a trainer's or a checkpoint's, the present one."""
    found = load(path)
    net: Network | Autoencoder | Ensemble = getattr(found, "network", found)
    return net


def first(net: Network | Autoencoder | Ensemble) -> Network | Autoencoder:
    """What tells the inputs and the outputs of all an ensemble's members."""
    return net.members[0] if isinstance(net, Ensemble) else net


def widths_of(net: Network | Autoencoder) -> tuple[int, ...]:
    return net.widths if isinstance(net, Network) else (net.visible, net.hidden, net.visible)


def parameters(net: Network | Autoencoder) -> int:
    return sum(
        array.size
        for array in (*net.weights, *net.embedding_weights, *(net.biases if net.bias else ()))
    )


def in_words(net: Network | Autoencoder | Ensemble) -> str:
    if isinstance(net, Ensemble):
        kinds = collections.Counter("-".join(map(str, each.widths)) for each in net.members)
        return "an ensemble: " + " and ".join(f"{n} of {widths}" for widths, n in kinds.items())
    widths = widths_of(net)
    hidden = f"{net.activation}, " if len(widths) > 2 else ""
    loss = _values.loss_text(net.loss)
    return (
        f"{'-'.join(map(str, widths))}, {hidden}{net.output} output, {loss} loss, "
        f"{parameters(net):,} parameters"
    )


def is_classifier(net: Network | Autoencoder) -> bool:
    if isinstance(net, Autoencoder):
        return False
    if net.metadata.keys() & {"labels", "targets", "training"}:
        return "labels" in net.metadata
    return can_classify(net)


def _has_unnamed_classes(net: Network) -> bool:
    """`train` always names its classes, and a sigmoid may as well give values."""
    return not _record.is_from_train(net) and can_classify(net) and net.output != "sigmoid"


def _is_multilabel(net: Network) -> bool:
    """The estimators' networks have not always said so, but only these have all the signs."""
    numbered = net.metadata.get("labels") == list(range(net.widths[-1]))
    alone = net.metadata.keys() <= {"labels", "columns"}
    return (
        numbered and alone and net.widths[-1] > 1 and (net.output, net.loss) == ("sigmoid", "log")
    )


def described(model: Network | Autoencoder | Ensemble, task: str | None) -> dict[str, Any]:
    """Its metadata, with what a model from Python may lack: means, and labels for its classes."""
    metadata, net = dict(model.metadata), first(model)
    if net.x_shift is not None:  # which are the means, where nothing else says
        means = [math.exp(s) if at in net.log_x else s for at, s in enumerate(net.x_shift.tolist())]
        metadata.setdefault("means", means)
    if isinstance(net, Autoencoder):
        if task == "classification":
            raise ValueError("--task classification is for a network, and this is an autoencoder")
        return metadata
    if "labels" in metadata:
        if task == "regression":
            raise ValueError("--task regression does not suit this model, which has labels")
        metadata.setdefault("multilabel", task is None and _is_multilabel(net))
    elif task == "classification" or (not task and _has_unnamed_classes(net)):
        metadata["labels"] = list(range(max(2, net.widths[-1])))
    return metadata


def table_model(net: Network | Ensemble, task: str | None = None) -> TableModel:
    metadata = described(net, task)
    if not metadata.keys() & {"columns", "targets", "labels"}:  # then they go by their places
        metadata["numbered"] = True
    return TableModel(with_metadata(net, metadata))
