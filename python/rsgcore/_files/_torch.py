"""To and from PyTorch.

Its dropout scales up what it keeps, and ours scales down in prediction. So its weights are ours
times the keep rate.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _core
from .._support import _extras
from .._support._arrays import Array
from ._agreement import check_agreement
from ._folding import Model, folded_dtype, folded_layers, narrowed

_MODULES = {name: each.torch for name, each in _core.activations.items() if name != "linear"}
_MODULES["softmax"] = "Softmax"


def exported(net: Model) -> Any:
    if net.output == "exp":
        raise ValueError(
            'PyTorch has no module for output="exp": export replace(output="linear", loss=None), '
            "which gives the logarithm"
        )
    if net.log_x or net.log_y:
        raise ValueError("PyTorch has no module for the logarithms of log_x and log_y: use to_onnx")
    torch = _extras.need("torch", "torch", "to_torch")
    nn, modules, dtype = torch.nn, [], folded_dtype(net)
    for layer, (weights, biases) in enumerate(folded_layers(net)):
        shifted = layer == 0 and net.x_shift is not None
        # Dropout would zero an input, where we take it to its mean; and it cannot drop weights.
        if net.keep[layer] < 1 and not shifted and net.mask_per != "weight":
            modules.append(nn.Dropout(1 - net.keep[layer]))
        # On the meta device it draws no initial weights from the user's generator.
        linear = nn.Linear(*weights.shape[::-1], bias=net.bias or biases.any(), device="meta")
        linear.weight = nn.Parameter(torch.from_numpy(narrowed(weights, dtype)))
        if linear.bias is not None:
            linear.bias = nn.Parameter(torch.from_numpy(narrowed(biases, dtype)))
        modules.append(linear)
        name = net.output if layer + 1 == len(net.weights) else net.activation
        if name != "linear":
            modules.append(nn.Softmax(-1) if name == "softmax" else getattr(nn, _MODULES[name])())
    return nn.Sequential(*modules).eval()


@dataclasses.dataclass
class _Layer:
    weights: Array
    biases: Array | None
    keep: float
    function: str = "linear"


def imported(kind: Any, sequential: Any) -> Model:
    torch = _extras.need("torch", "torch", "from_torch")
    if not isinstance(sequential, torch.nn.Sequential):
        raise TypeError(
            f"sequential must be a torch.nn.Sequential, not {type(sequential).__name__}"
        )
    layers = _layers(torch, sequential)
    activations = {layer.function for layer in layers[:-1]} or {"sigmoid"}
    if len(activations) > 1:
        raise ValueError(f"a network has one hidden activation, but this has {sorted(activations)}")
    _refuse_ties(torch.nn, sequential)
    wide = any(layer.weights.dtype == np.float64 for layer in layers)
    blank = kind(
        [layers[0].weights.shape[1], *(len(layer.weights) for layer in layers)],
        activation=activations.pop(),
        output=layers[-1].function,
        keep=[layer.keep for layer in layers],
        mask_per="sample" if any(layer.keep < 1 for layer in layers) else "batch",
        bias=any(layer.biases is not None for layer in layers),
        dtype="float64",
        seed=0,
    )
    net = blank.replace(
        weights=[layer.weights.astype(np.float64) / layer.keep for layer in layers],
        biases=[
            np.zeros(len(each.weights)) if each.biases is None else each.biases for each in layers
        ],
    )
    with _evaluated(torch, sequential) as original:
        check_agreement("sequential", net, original)
    return net if wide else net.replace(dtype="float32")


@contextlib.contextmanager
def _evaluated(torch: Any, sequential: Any) -> Iterator[Callable[[Array], Array]]:
    """The module as a function of one row: in evaluation mode, in float64 and on the CPU."""
    tensors = {
        name: tensor.detach().to("cpu", torch.float64)
        for name, tensor in (*sequential.named_parameters(), *sequential.named_buffers())
    }
    modes = {module: module.training for module in sequential.modules()}
    # A row has as many axes as any Flatten names.
    ends = [end for m in modes if type(m) is torch.nn.Flatten for end in (m.start_dim, m.end_dim)]
    axes = max([2, *(end + 1 if end >= 0 else -end for end in ends)])

    def outputs(row: Array) -> Array:
        x = torch.from_numpy(row.copy()).reshape([1] * (axes - 1) + [-1])
        values: Array = torch.func.functional_call(sequential, tensors, x).detach().numpy().ravel()
        return values

    try:
        for module in modes:
            module.training = False
        yield outputs
    finally:
        for module, mode in modes.items():
            module.training = mode


def _refuse_ties(nn: Any, sequential: Any) -> None:
    linears = [module for module in _flattened(nn, sequential) if type(module) is nn.Linear]
    owners: dict[tuple[Any, int], int] = {}
    for layer, module in enumerate(linears):
        for tensor in (module.weight, module.bias):
            if tensor is None:
                continue
            if (owner := owners.setdefault((tensor.device, tensor.data_ptr()), layer)) != layer:
                raise ValueError(
                    f"Linear layers {owner} and {layer} are tied, and a network would train them "
                    "apart: if that is what you want, give each its own copy"
                )


def _flattened(nn: Any, module: Any) -> Iterator[Any]:
    if module._forward_hooks or module._forward_pre_hooks:
        raise ValueError(f"{type(module).__name__} has a hook, which may change what it computes")
    nested = isinstance(module, nn.Sequential)
    for method in ("forward", "__call__", "_call_impl"):
        inherited = getattr(type(module), method) is getattr(nn.Sequential, method)
        if method in vars(module) or (nested and not inherited):
            raise ValueError(
                f"{type(module).__name__} has its own {method}, which may change what it computes"
            )
    if nested:
        for child in module:
            yield from _flattened(nn, child)
    elif type(module) is not nn.Identity:
        yield module


def _settings(module: Any) -> list[Any]:
    names = getattr(module, "__constants__", [])
    return [getattr(module, name) for name in names if name != "inplace"]


def _layers(torch: Any, sequential: Any) -> list[_Layer]:
    def array(tensor: Any) -> Any:
        if tensor is None:
            return None
        return tensor.detach().cpu().to(torch.promote_types(tensor.dtype, torch.float32)).numpy()

    nn, keep = torch.nn, 1.0
    layers: list[_Layer] = []
    functions = {getattr(nn, module): name for name, module in _MODULES.items()}
    for module in _flattened(nn, sequential):
        kind = type(module)
        known = _core.activations.get(functions.get(kind, ""))
        if kind is nn.Linear:
            layers.append(_Layer(array(module.weight), array(module.bias), keep))
            keep = 1.0
        elif kind is nn.Dropout:
            keep *= 1 - module.p
        elif kind is nn.Flatten and not layers:
            continue  # rows are flat already
        elif (
            kind not in functions
            or not layers
            or layers[-1].function != "linear"
            or (keep < 1 and not (known and known.homogeneous))
        ):
            raise ValueError(
                f"a network has no place for {module}: it takes Linear layers, each with at most "
                f"Dropout before it, and one of {', '.join(_MODULES.values())} after it"
            )
        elif known and _settings(module) != _settings(kind()):
            raise ValueError(f"a network's {functions[kind]} is {kind()}, unlike {module}")
        elif getattr(module, "dim", None) not in (None, 1, -1):
            raise ValueError(f"a network's softmax is over each row, unlike {module}")
        else:
            layers[-1].function = functions[kind]
    if not layers or keep < 1:
        raise ValueError("sequential must have a Linear layer, and no Dropout after the last")
    return layers
