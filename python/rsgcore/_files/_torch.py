"""To PyTorch.

Its dropout scales up what it keeps, and ours scales down in prediction. So its weights are ours
times the keep rate.
"""

from typing import Any

from .. import _core
from .._support import _extras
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
    if net.embedding:
        raise ValueError("PyTorch has no module for an embedding: use to_onnx")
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
