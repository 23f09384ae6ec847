"""Each activation that the core lists: its values, its slopes, and what its struct claims."""

import io

import numpy as np
import pytest
from scipy import special

import rsgcore as rsg
from rsgcore import _core
from rsgcore.reference import _formulas
from support import ACTIVATIONS

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")
each_activation = pytest.mark.parametrize("name", ACTIVATIONS)
each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])

SIZES = np.concatenate([np.linspace(0.01, 40, 2000), np.geomspace(1e-20, 1e30, 200)])
Z = np.concatenate([-SIZES, SIZES])


def unit(name, dtype="float64"):
    """A network that is the activation alone."""
    net = rsg.Network([1, 1, 1], activation=name, output="linear", dtype=dtype, seed=0)
    return net.replace(weights=[[[1.0]], [[1.0]]], biases=[[0.0], [0.0]])


def values_and_slopes(name, z):
    net = unit(name, z.dtype)
    return net.predict(z[:, None]).ravel(), net.jacobian(z[:, None]).ravel()


def twin(name, z):
    formulas = _formulas.ACTIVATIONS[name]
    h = formulas.value(z)
    return h, 1.0 * formulas.slope(z, h), formulas.second_derivative(z, h) + 0 * h


def assert_within(computed, expected, units, z):
    """Relatively, even in the tails. There, rounding z^2 moves a normal tail by z^2 / 2 units."""
    limits = np.finfo(computed.dtype)
    room = (units + np.clip(z, -40, 0) ** 2) * limits.eps * abs(expected) + 200 * limits.tiny
    worst = np.argmax(abs(computed - expected) / room)
    assert abs(computed - expected)[worst] <= room[worst], f"at {z[worst]}"


def test_every_activation_has_a_twin():
    assert list(_formulas.ACTIVATIONS) == ACTIVATIONS


@each_dtype
@each_activation
def test_the_core_equals_its_twin_from_tiny_to_huge(isa, name, dtype):
    z = Z.astype(dtype)
    (values, slopes), expected = values_and_slopes(name, z), twin(name, z.astype(float))
    assert_within(values, expected[0], 6, z)
    np.testing.assert_allclose(slopes, expected[1], rtol=0, atol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("name", "definition"),
    [
        ("sigmoid", special.expit),
        ("silu", lambda z: z * special.expit(z)),
        ("gelu", lambda z: z * special.erfc(-z / np.sqrt(2)) / 2),
        ("softplus", lambda z: -special.log_expit(-z)),
    ],
)
def test_twins_equal_scipy(name, definition):
    assert_within(twin(name, Z)[0], definition(Z), 6, Z)


@each_activation
def test_a_twin_and_its_two_derivatives_equal_pytorchs(name):
    torch = pytest.importorskip("torch")
    z = torch.tensor(Z[abs(Z) <= 20], requires_grad=True)  # beyond that, its softplus is z
    expected = [getattr(torch.nn, _core.activations[name].torch)()(z)]
    for _ in range(2):  # with 0 z^3, every derivative depends on z
        expected += torch.autograd.grad((expected[-1] + 0 * z**3).sum(), z, create_graph=True)
    for ours, theirs in zip(twin(name, z.detach().numpy()), expected, strict=True):
        np.testing.assert_allclose(ours, theirs.detach().numpy(), rtol=1e-14, atol=1e-14)


@each_activation
def test_a_twin_equals_onnx_runtime(name):
    onnxruntime, z = pytest.importorskip("onnxruntime"), np.float32(Z[abs(Z) <= 100])
    unit(name, "float32").to_onnx(file := io.BytesIO())
    (theirs,) = onnxruntime.InferenceSession(file.getvalue()).run(["y"], {"x": z[:, None]})
    assert (abs(theirs.ravel() - twin(name, z)[0]) <= 1e-6 * np.maximum(1, abs(z))).all()


@each_activation
def test_a_twins_derivatives_equal_finite_differences(name):
    z = Z[(abs(Z) > 1e-3) & (abs(Z) < 40)]
    differences = (np.array(twin(name, z + 1e-6)) - twin(name, z - 1e-6)) / 2e-6
    np.testing.assert_allclose(twin(name, z)[1:], differences[:2], rtol=0, atol=1e-8)
    assert np.isfinite(twin(name, Z)).all()


@each_activation
def test_what_the_struct_claims_is_so(name):
    claims, z = _core.activations[name], np.linspace(-50, 50, 100_001)
    values, slopes = values_and_slopes(name, z)
    assert abs(slopes).max() <= claims.steepest <= abs(slopes).max() + 1e-4
    assert claims.kink == (abs(np.diff(slopes)).max() > 0.01)
    assert claims.zero_at_zero == (unit(name).predict([[0.0]]) == 0).all()
    assert claims.homogeneous == np.allclose(values_and_slopes(name, 3 * z)[0], 3 * values)


@each_activation
def test_a_saved_network_keeps_its_activation(name, tmp_path):
    unit(name).save(path := tmp_path / "unit.safetensors")
    assert rsg.load(path).predict(Z[:, None]).tobytes() == unit(name).predict(Z[:, None]).tobytes()


@each_activation
def test_the_capacity_bound_takes_only_what_is_zero_at_zero(name):
    net, x = rsg.Network([2, 3, 2], activation=name, seed=0), np.eye(2)
    if _core.activations[name].zero_at_zero:
        assert rsg.bounds.capacity(net, x).value > 0
    else:
        with pytest.raises(ValueError, match=f'through the origin, not "{name}"'):
            rsg.bounds.capacity(net, x)
