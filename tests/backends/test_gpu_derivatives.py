"""Derivatives and logarithms on each back end."""

import numpy as np
import pytest

import rsgcore as rsg
from support import assert_close, network, parameters, trained


def problem(widths, rows, **options):
    net, rng = network(widths, **options), np.random.default_rng(0)
    x, y = rng.uniform(0.5, 3, (rows, widths[0])), rng.uniform(0.1, 0.9, (rows, widths[-1]))
    values = net.output == "linear"
    net = net.standardized(x, y if values else None, log_x=[1], log_y=[0] * values)
    return net, x, y, rng.normal(size=x.shape), rng.normal(size=y.shape)


@pytest.mark.parametrize(
    ("widths", "activation", "output", "dtype"),
    [
        ([5, 3], "tanh", "linear", "float64"),
        ([5, 37, 9, 35], "silu", "linear", "float32"),
        ([33, 9, 3], "tanh", "softmax", "float64"),
        ([3, 9, 2], "relu", "exp", "float32"),
    ],
)
def test_products_and_gradients_stay_on_the_gpu(cupy, widths, activation, output, dtype):
    net, x, _, v, u = problem(
        widths, 11, activation=activation, output=output, dtype=dtype, keep=0.8
    )
    there = cupy.asarray(x)
    calls = [(net.predict, ()), (net.jacobian, ()), (net.jvp, (v,)), (net.vjp, (u,))]
    for call, vectors in calls:
        for given in (vectors, map(cupy.asarray, vectors)):
            assert_close(call(there, *given).get(), call(x, *vectors), computed_in=dtype)
    ours, theirs = net.backward(there, cupy.asarray(u)), net.backward(x, u)
    assert_close(parameters(ours), parameters(theirs))
    assert_close(ours.inputs.get(), theirs.inputs, computed_in=dtype)
    assert net.backward(there[:0], u[:0]).norm2 == 0


def test_a_trainer_takes_logarithms_and_a_loss_of_ones_own(device):
    net, x, y, _, u = problem([5, 9, 3], 11, output="linear", dtype="float64", keep=0.8)
    ends = [
        trained(net, rsg.Dataset(x, y), kind=kind, device=where)
        for kind, where in ((rsg.Trainer, device), (rsg.reference.Trainer, "cpu"))
    ]
    assert_close(*map(parameters, ends))
    ours = rsg.Trainer(net, learning_rate=0.1, optimizer="momentum", seed=0, device=device)
    theirs = rsg.reference.Trainer(net, learning_rate=0.1, optimizer="momentum", seed=0)
    for trainer in (ours, theirs):
        for _ in range(2):
            trainer.apply(trainer.backward(x, u) + trainer.gradient(x, y))
    assert_close(parameters(ours.network), parameters(theirs.network))


def test_a_gpu_refuses_what_it_cannot_do(cupy):
    net, x, y, _, _ = problem([2, 3, 1], 4, output="linear")
    with pytest.raises(ValueError, match="x has -1 at row 1, column 1, which has no logarithm"):
        net.predict(cupy.asarray(np.array([[1.0, 1], [1, -1]])))
    with pytest.raises(ValueError, match="hessian does not run on a GPU"):
        net.hessian(cupy.asarray(x))
    trainer = rsg.Trainer(net, learning_rate=1, seed=0, device="cuda")
    for data in (rsg.Dataset(x, y, jacobian=x), rsg.Dataset(x, y, missing="skip")):
        with pytest.raises(ValueError, match="do not run on a GPU"):
            trainer.run(data, 1)
