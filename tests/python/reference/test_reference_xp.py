"""The reference on CuPy, and on a strict stand-in for it that needs no GPU."""

import collections
import functools
import gc
import itertools
import types
import warnings
import weakref

import numpy as np
import pytest

import rsgcore as rsg
from options import combinations, problem
from rsgcore._support import _arrays
from support import (
    ACTIVATIONS,
    MASKS,
    OBJECTIVES,
    assert_close,
    examples,
    network,
    parameters,
    random_masks,
    run_python,
)

# What the stand-in has moved: "waits" for the device, "uploads", and their "bytes".
TRAFFIC = collections.Counter()

# NumPy's functions that CuPy is known to take over, each with the keywords that it has.
FUNCTIONS = {
    np.arange: set(),
    np.broadcast_to: set(),
    np.clip: {"out"},
    np.copyto: {"where"},
    np.einsum: set(),
    np.ndim: set(),
    np.ones_like: set(),
    np.outer: set(),
    np.stack: set(),
    np.where: set(),
    np.zeros_like: set(),
}


def unwrapped(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a NumPy array was mixed with a device's")
    if isinstance(value, list | tuple):
        return type(value)(map(unwrapped, value))
    return value._values if isinstance(value, OnDevice) else value


def on_device(function, *args, **keywords):
    with np.errstate(all="ignore"):
        result = function(*unwrapped(args), **{k: unwrapped(v) for k, v in keywords.items()})
    return OnDevice(result) if isinstance(result, np.ndarray | np.generic) else result


class OnDevice(np.lib.mixins.NDArrayOperatorsMixin):
    """Like CuPy's array, it mixes with no NumPy array, and its reductions stay arrays."""

    def __init__(self, values):
        self._values = np.asarray(values)

    def __array__(self, *args, **keywords):
        raise TypeError("implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        assert method == "__call__"
        assert keywords.keys() <= {"out", "dtype"}
        return on_device(ufunc, *inputs, **keywords)

    def __array_function__(self, function, kinds, args, keywords):
        assert keywords.keys() <= FUNCTIONS[function]
        return on_device(function, *args, **keywords)

    def __getattr__(self, name):
        if name in ("T", "dtype", "ndim", "shape", "size"):
            return on_device(getattr, self, name)
        if name in ("all", "argmax", "argmin", "astype", "max", "ravel", "sum"):
            return functools.partial(on_device, getattr(self._values, name))
        raise AttributeError(name)

    def __getitem__(self, index):
        return on_device(self._values.__getitem__, index)

    def __setitem__(self, index, value):
        on_device(self._values.__setitem__, index, value)

    def __len__(self):
        return len(self._values)

    def __bool__(self):
        return bool(download(self))

    def __float__(self):
        return float(download(self))

    def __int__(self):
        return int(download(self))


def download(array):
    TRAFFIC["waits"] += 1
    return array._values.copy()


def upload(array):
    if isinstance(array, OnDevice):
        return array
    TRAFFIC.update(uploads=1, bytes=array.nbytes)
    return OnDevice(array.copy())


STAND_IN = types.SimpleNamespace(
    ndarray=OnDevice,
    asarray=upload,
    asnumpy=download,
    **{name: functools.partial(on_device, getattr(np, name)) for name in ("arange", "eye", "ones")},
)


@pytest.fixture(scope="module")
def cupy():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about its installation, which is not under test
        module = pytest.importorskip("cupy", reason="needs CuPy", exc_type=ImportError)
        try:
            module.cuda.runtime.getDeviceCount()
        except RuntimeError as error:
            pytest.skip(f"CuPy has no device: {error}")
    return module


@pytest.fixture(params=["stand-in", "cupy"])
def xp(request):
    return STAND_IN if request.param == "stand-in" else request.getfixturevalue("cupy")


def trainer(net, xp, **options):
    options = {"learning_rate": 0.1, "batch_size": 13, "seed": 3, **options}
    return rsg.reference.Trainer(net, xp=xp, **options)


def assert_agrees_with_numpy(net, xp, data, **options):
    there, here = trainer(net, xp, **options), trainer(net, np, **options)
    for each in (there, here):
        each.run(data, 10)
    assert_close(parameters(there.network), parameters(here.network))
    x, _ = examples(net, 5)
    predicted = there.predict(x)
    assert isinstance(predicted, xp.ndarray)
    assert_close(xp.asnumpy(predicted), here.predict(x))


@pytest.mark.parametrize(("model", "options"), list(combinations()))
def test_every_option_and_pair_of_options_agrees_with_numpy(xp, model, options):
    net, data = problem([11, 19, 10, 4], 50, **model)
    assert_agrees_with_numpy(net, xp, data, **options)


@pytest.mark.parametrize("outputs", [1, 4])
@pytest.mark.parametrize(
    ("activation", "objective"), list(zip(itertools.cycle(ACTIVATIONS), OBJECTIVES))
)
def test_every_activation_and_loss_agrees_with_numpy(xp, activation, objective, outputs):
    output, loss = objective
    widths = [11, 19, max(outputs, 2) if output == "softmax" else outputs]
    net, data = problem(widths, 50, activation=activation, output=output, loss=loss, keep=[1, 0.7])
    assert_agrees_with_numpy(net, xp, data.subset(slice(40, 0, -2)), jacobian_penalty=0.1)


def test_standardized_targets_agree_with_numpy(xp):
    net = network([6, 9, 2], output="linear", dtype="float64")
    x, _ = examples(net, 30)
    data = rsg.Dataset(x, 3 * x[:, :2] + 1)
    assert_agrees_with_numpy(net.standardized(data), xp, data)


@pytest.mark.parametrize("given_masks", [False, True])
@pytest.mark.parametrize("mask_per", MASKS)
def test_a_step_agrees_with_numpy(xp, mask_per, given_masks):
    net = network([6, 9, 3], keep=0.7, mask_per=mask_per, dtype="float64")
    x, y = examples(net, 21)
    masks, results = random_masks(net, 21) if given_masks else None, []
    for module in (xp, np):
        stepped = trainer(net, module, optimizer="momentum")
        loss = stepped.step(x, y, masks, sample_weight=np.arange(21) % 3)
        assert type(loss) is float
        results.append(np.append(parameters(stepped.network), loss))
    assert_close(*results)


def test_what_it_saves_goes_on_in_the_core(xp):
    net, data = problem([6, 9, 3], 30)
    saved = trainer(net, xp, optimizer="momentum")
    saved.run(data, 5)
    loaded = rsg.load(saved.to_bytes())
    for each in (saved, loaded):
        each.run(data, 5)
    assert_close(parameters(saved.network), parameters(loaded.network))


def test_divergence_is_blamed_on_the_same_iteration(xp):
    net, data = problem([6, 9, 3], 30, activation="linear", output="linear")
    iterations = []
    for module in (xp, np):
        with pytest.raises(rsg.DivergenceError) as caught:
            trainer(net, module, learning_rate=100).run(data, 50)
        iterations.append(caught.value.iteration)
    assert 1 < iterations[0] == iterations[1] < 50


def test_a_step_whose_loss_overflows_changes_nothing(xp):
    net = network([2, 1], output="linear", dtype="float64")
    stepped = trainer(net, xp)
    with pytest.raises(rsg.DivergenceError):
        stepped.step([[1e200, 0]], [0.0])
    assert stepped.updates == 0
    assert_close(parameters(stepped.network), parameters(net), roundings=0)


def test_predict_takes_and_checks_rows_on_the_device(xp, monkeypatch):
    net = network([6, 9, 3], dtype="float64")
    x, _ = examples(net, 5)
    expected, predict = net.predict(x), trainer(net, xp).predict
    if xp is STAND_IN:  # it has no device memory for the package to recognise
        monkeypatch.setattr(_arrays, "inputs", lambda rows, network: rows)
    assert_close(xp.asnumpy(predict(xp.asarray(x))), expected)
    with pytest.raises(ValueError, match="x has"):
        predict(xp.asarray(x[:, :5]))
    x[3, 2] = np.nan
    with pytest.raises(ValueError, match="row 3, column 2"):
        predict(xp.asarray(x))


def test_cupy_arrays_train_as_numpy_arrays_do(cupy):
    net = network([6, 9, 3], keep=0.7, dtype="float64")
    results = []
    for place in (cupy.asarray, np.asarray):
        x, y = map(place, examples(net, 21))
        fed = trainer(net, cupy)
        fed.step(x, y, [place(mask) for mask in random_masks(net, 21)])
        fed.run(rsg.Dataset(x, y), 3)
        results.append(parameters(fed.network))
    assert_close(*results)


@pytest.mark.parametrize("options", [{}, {"optimizer": "adam", "sampling": "shuffle"}])
def test_a_run_neither_waits_nor_uploads_in_each_step(options):
    net, data = problem([6, 9, 3], 30, output="linear", loss="hinge", max_norm=1.0)
    counts = []
    for steps in (1, 100):
        TRAFFIC.clear()
        trainer(net, STAND_IN, **options).run(data, steps)
        counts.append((TRAFFIC["waits"], TRAFFIC["uploads"]))
    assert counts[0] == counts[1]


def test_a_dataset_is_uploaded_once_and_not_kept_alive():
    net, data = problem([6, 9, 3], 1000)
    fed = trainer(net, STAND_IN)
    fed.run(data, 1)
    TRAFFIC.clear()
    fed.run(data, 1)
    assert TRAFFIC["bytes"] < 1000
    watched = weakref.ref(data)
    del data
    gc.collect()
    assert watched() is None


def test_the_stand_in_is_strict():
    array = STAND_IN.ones(3)
    for misuse in (np.asarray, lambda a: np.ones(3) * a, lambda a: a[np.arange(2)]):
        with pytest.raises(TypeError):
            misuse(array)


def test_a_wrong_xp_or_option_is_refused():
    net = network([2, 1])
    with pytest.raises(TypeError, match="xp must be the module numpy or cupy, not 'cupy'"):
        trainer(net, "cupy")
    with pytest.raises(TypeError, match=r"no option 'lr'.*xp"):
        trainer(net, np, lr=1)


def test_cupy_is_not_imported_unasked():
    run_python("import sys; rsg.reference.Trainer; assert 'cupy' not in sys.modules")
