"""From PyTorch, by tracing a module with torch.fx."""

import copy
import functools
from collections.abc import Callable
from typing import Any

from .. import _core
from .._support import _extras
from .._support._arrays import Array
from ._agreement import check_agreement
from ._folding import Model
from ._graphs import Chain, Operation, arithmetic, network_of

_CASTS = {"float", "double", "to", "type_as", "cpu"}
_RESHAPES = {"view", "reshape", "flatten", "squeeze", "unsqueeze", "contiguous", "clone", "detach"}
_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "div": "div", "truediv": "div"}
_ELEMENTWISE = {*_core.activations, *_ARITHMETIC, "exp", "erf", "neg", "pow", "clamp", "clamp_min"}

Meaning = Callable[[Chain], None]


def _settings(module: Any) -> list[Any]:
    names = getattr(module, "__constants__", [])
    return [getattr(module, name) for name in names if name != "inplace"]


def _check_traceable(nn: Any, root: Any) -> None:
    for module in root.modules():
        name = type(module).__name__
        if module._forward_hooks or module._forward_pre_hooks:
            raise ValueError(f"{name} has a hook, which may change what it computes")
        for method in ("forward", "__call__", "_call_impl"):
            usual = method == "forward" or getattr(type(module), method) is getattr(
                nn.Module, method
            )
            if method in vars(module) or not usual:
                raise ValueError(f"{name} has its own {method}, which tracing would not follow")


def _refuse_ties(layers: list[list[Any]], copied: Any, original: Any) -> None:
    """The layers' tensors are the copy's, whose parameters no longer share their memory."""

    def place(tensor: Any) -> tuple[Any, int]:
        return tensor.device, tensor.data_ptr()

    origins = dict(
        zip(map(place, copied.parameters()), map(place, original.parameters()), strict=True)
    )
    owners: dict[tuple[Any, int], int] = {}
    for layer, tensors in enumerate(layers):
        for own in map(place, tensors):
            if (owner := owners.setdefault(origins.get(own, own), layer)) != layer:
                raise ValueError(
                    f"Linear layers {owner} and {layer} are tied, and a network would train them "
                    "apart: if that is what you want, give each its own copy"
                )


class _Reader:
    """Gives each node of a graph its value: an `Operation` on the row, or else a constant."""

    def __init__(self, torch: Any, root: Any) -> None:
        self.torch, self.root = torch, root
        self.axes = 2  # of the input: as many as any Flatten names
        self.layers: list[list[Any]] = []  # the tensors of each that the chain has taken

    def _array(self, tensor: Any) -> Any:
        torch = self.torch
        if not torch.is_tensor(tensor):
            tensor = torch.tensor(tensor, dtype=torch.float64)
        return tensor.detach().cpu().to(torch.promote_types(tensor.dtype, torch.float32)).numpy()

    def _dense(self, weight: Any, bias: Any = None) -> Meaning:
        def meaning(chain: Chain) -> None:
            self.layers.append([weight] if bias is None else [weight, bias])
            chain.dense(self._array(weight), None if bias is None else self._array(bias))

        return meaning

    @staticmethod
    def _softmax(label: str, dim: int | None) -> Meaning:
        if dim not in (None, 1, -1):
            raise ValueError(f"a network's softmax is over each row, unlike {label}")
        return lambda chain: chain.function("softmax")

    def _elementwise(self, call: Callable[..., Any]) -> Callable[..., Array]:
        return lambda *arrays: call(*map(self.torch.from_numpy, arrays)).detach().numpy()

    def _of_module(self, module: Any, x: Operation) -> Operation:
        nn, kind = self.torch.nn, type(module)
        found = Operation(str(module), [x])
        names = {getattr(nn, each.torch): name for name, each in _core.activations.items()}
        if kind is nn.Flatten:
            ends = module.start_dim, module.end_dim
            self.axes = max([self.axes, *(end + 1 if end >= 0 else -end for end in ends)])
        if kind in (nn.Identity, nn.Flatten):
            return x
        if kind is nn.Linear:
            found.meaning = self._dense(module.weight, module.bias)
        elif kind is nn.Dropout:
            found.meaning = lambda chain: chain.dropout(module.p)
        elif kind is nn.Softmax:
            found.meaning = self._softmax(found.label, module.dim)
        elif kind is nn.BatchNorm1d and module.running_mean is not None:
            gain, bias = (
                (1 if module.weight is None else module.weight),
                (0 if module.bias is None else module.bias),
            )
            mean, variance, *affine = map(
                self._array, (module.running_mean, module.running_var, gain, bias)
            )
            found.meaning = lambda chain: chain.batch_norm(
                mean, variance, affine[0], affine[1], module.eps
            )
        elif kind in names:
            if _settings(module) != _settings(kind()):
                raise ValueError(f"a network's {names[kind]} is {kind()}, unlike {module}")
            found.meaning = lambda chain: chain.function(names[kind])
            found.elementwise = self._elementwise(module)
        return found

    def _meaning(self, name: str, label: str, args: Any, kwargs: dict[str, Any]) -> Meaning | None:
        """Of a function of the row and of constants."""
        first = isinstance(args[0], Operation)
        if name in _ARITHMETIC and not kwargs:
            constant = self._array(args[first])
            in_a_row = constant.shape[-1:] in ((), (constant.size,))
            return arithmetic(_ARITHMETIC[name], constant.ravel(), not first) if in_a_row else None
        if not first:
            return None
        if name == "linear":
            return self._dense(*args[1:], **kwargs)
        if name in ("matmul", "mm") and not kwargs and args[1].ndim == 2:
            return self._dense(args[1].T)
        if name == "softmax":
            return self._softmax(label, kwargs.get("dim", args[1] if args[1:] else None))
        if name == "dropout" and kwargs.get("training") is False:
            return lambda chain: chain.dropout(kwargs["p"])
        return (lambda chain: chain.function("exp")) if name == "exp" else None

    def _of_function(self, name: str, call: Any, args: Any, kwargs: dict[str, Any]) -> Operation:
        if name in _CASTS | _RESHAPES and args and isinstance(args[0], Operation):
            return args[0]  # the comparison on a few rows shows whether it is more than that

        def shown(value: Any) -> str:
            return (
                "x"
                if isinstance(value, Operation)
                else "tensor"
                if self.torch.is_tensor(value)
                else repr(value)
            )

        words = [*map(shown, args), *(f"{key}={shown(each)}" for key, each in kwargs.items())]
        found = Operation(f"{name}({', '.join(words)})", self._operations((args, kwargs)))
        if len(found.inputs) == 1 and args:
            found.meaning = self._meaning(name, found.label, args, kwargs)

        def on_tensors(*tensors: Any) -> Any:
            given = iter(tensors)
            own = self._mapped(
                (args, kwargs), lambda a: next(given) if isinstance(a, Operation) else a
            )
            return call(*own[0], **own[1])

        tensors = filter(self.torch.is_tensor, (*args, *kwargs.values()))
        if name in _ELEMENTWISE - {"linear"} and all(each.ndim == 0 for each in tensors):
            found.elementwise = self._elementwise(on_tensors)
        return found

    def _mapped(self, values: Any, function: Callable[[Any], Any]) -> Any:
        return self.torch.fx.node.map_aggregate(values, function)

    def _operations(self, values: Any) -> list[Operation]:
        found: list[Any] = []
        self._mapped(values, found.append)
        return [each for each in found if isinstance(each, Operation)]

    def output(self, graph: Any) -> Any:
        values: dict[Any, Any] = {}
        for node in graph.nodes:
            args, kwargs = self.torch.fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
            name = getattr(node.target, "__name__", node.target)
            call = node.target
            if node.op == "call_method":
                call = functools.partial(lambda n, own, *a, **k: getattr(own, n)(*a, **k), name)
            elif node.op in ("call_module", "get_attr"):
                call = functools.reduce(getattr, name.split("."), self.root)
            operands = self._operations((args, kwargs))
            if node.op == "output":
                return args[0]
            if node.op == "placeholder":
                found = Operation("the input")
            elif node.op == "get_attr":
                found = call
            elif not operands:
                found = call(*args, **kwargs)
            elif node.op == "call_module":
                found = self._of_module(call, operands[0])
            else:
                found = self._of_function(name.rstrip("_"), call, args, kwargs)
            values[node] = found
            if operands and (
                kwargs.get("inplace")
                or getattr(call, "inplace", False)
                or (node.op != "call_module" and name.endswith("_"))
            ):
                values = {
                    key: found if each is operands[0] else each for key, each in values.items()
                }
        return None


def _in_float64(torch: Any, module: Any, axes: int) -> Callable[[Array], Array]:
    """The module as a function of one row, on the CPU, whatever types its own code asks for."""

    def wide(value: Any) -> Any:
        real = torch.is_tensor(value) and value.is_floating_point()
        return value.to("cpu", torch.float64) if real else value

    class Widening(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            found = call(*map(wide, args), **{k: wide(each) for k, each in (kwargs or {}).items()})
            rounded = call.__name__ in _CASTS and found.dtype == torch.float32
            return wide(args[0]) if rounded else found

    def outputs(row: Array) -> Array:
        x = torch.from_numpy(row.copy()).reshape([1] * (axes - 1) + [-1])
        try:
            with Widening():
                found = module(x)
        except (RuntimeError, IndexError) as error:
            raise ValueError(f"module does not take a row of {row.size} values: {error}") from error
        values: Array = found.detach().numpy().ravel()
        return values

    return outputs


def imported(kind: Any, module: Any) -> Model:
    torch = _extras.need("torch", "torch", "from_torch")
    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"module must be a torch.nn.Module, not {type(module).__name__}")
    _check_traceable(torch.nn, module)
    try:
        # Inside another, a lone layer is traced too, and `forward` keeps its default arguments.
        root = torch.nn.Sequential(copy.deepcopy(module)).eval()
        graph = torch.fx.Tracer().trace(root)
    except Exception as error:
        raise ValueError(f"torch.fx cannot trace {type(module).__name__}: {error}") from error
    reader = _Reader(torch, root)
    if not isinstance(last := reader.output(graph), Operation):
        raise ValueError(f"{type(module).__name__} must return one tensor that follows its input")
    net, dtype = network_of(kind, last)
    _refuse_ties(reader.layers, root, module)
    check_agreement("module", net, _in_float64(torch, root, reader.axes))
    return net.replace(dtype=dtype)
