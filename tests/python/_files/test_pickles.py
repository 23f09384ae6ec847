"""What has to travel between processes."""

import copy
import pickle

import numpy as np
import pytest

import rsgcore as rsg
from support import bits, examples, network, trained

NET = network([50, 4, 3], keep=0.7)
X, Y = examples(NET, 1000)
OPTIONS = {"iterations": 20, "learning_rate": 0.1, "seed": 3}


def again(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("weight", [None, np.arange(1000) % 3])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), [9, 2, 2, -1, 3, 500]])
def test_a_data_set_keeps_its_rows_and_their_numbers(rows, weight):
    x = np.asfortranarray(X)
    if weight is not None:
        x[weight == 0] = np.nan
    twin = again(rsg.Dataset(x, Y, weight).subset(rows).subset(slice(1, None)))
    plain = rsg.Dataset(x[rows][1:], Y[rows][1:], None if weight is None else weight[rows][1:])
    assert len(twin) == len(plain) == len(again(plain))
    for part in (slice(None), [4, 3, 0]):
        results = {bits(trained(NET, each.subset(part))) for each in (twin, plain, again(plain))}
        assert len(results) == 1


def test_a_subset_takes_along_its_own_rows_once_each():
    data = rsg.Dataset(X, Y).subset([*range(100)] * 3)
    assert X[:100].nbytes < len(pickle.dumps(data)) < 1.3 * X[:100].nbytes
    assert np.shares_memory(copy.copy(data)._x, X)


def test_a_job_is_the_one_that_was_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = Y[:500].copy()
    job = rsg.Job(NET, [1, 5, 7], True, validation=(X[:500], labels), checkpoint="a", **OPTIONS)
    labels[:] = 0
    monkeypatch.chdir(tmp_path.parent)
    assert len(pickle.dumps(job)) < 1.2 * X[:500].nbytes
    (run,) = rsg.train_many([again(job)], X, Y)
    rows = X[[1, 5, 7]]
    assert bits(run.network) == bits(
        rsg.train(NET.standardized(rows), rows, Y[[1, 5, 7]], **OPTIONS).network
    )
    assert run.validation_loss == run.network.evaluate(X[:500], Y[:500])
    assert (tmp_path / "a").exists()
    assert not again(job).rows.flags.writeable


class Named(rsg.Network):
    pass


def test_a_subclass_of_a_network_stays_one():
    net = Named([50, 3], seed=0)
    net.name = "mine"
    run = rsg.train(net, X, Y, **OPTIONS)
    for twin in (again(net), copy.deepcopy(net)):
        assert (type(twin), twin.name, bits(twin)) == (Named, "mine", bits(net))
    assert type(again(run).network) is type(again(run.trainer()).network) is Named
    assert type(rsg.load(net.to_bytes())) is rsg.Network


@pytest.mark.parametrize(
    "error",
    [
        rsg.DivergenceError("why", 7),
        rsg.FileFormatError("why"),
        rsg.DeviceError("why"),
        rsg.bounds.AssumptionError("why"),
    ],
)
def test_an_error_keeps_its_text_and_the_run_so_far(error):
    error.run = rsg.train(NET, X, Y, **OPTIONS)
    twin = again(error)
    assert (type(twin), str(twin), twin.args) == (type(error), "why", error.args)
    assert twin.run.trainer().to_bytes() == error.run.trainer().to_bytes()
