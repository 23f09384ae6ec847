"""A data frame's columns go by the names in a model's metadata."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rsgcore as rsg
from support import autoencoder, bits, network, trained

NAMES = {"columns": ["a", "b", "c"], "targets": ["u", "v"]}
NET = network([3, 4, 2], output="linear", keep=0.9, metadata=NAMES)
X, Y = np.hsplit(np.random.default_rng(0).random((20, 5)), [3])
SHUFFLED_X = {"c": X[:, 2], "a": X[:, 0], "b": X[:, 1]}
SHUFFLED_Y = {"v": Y[:, 1], "u": Y[:, 0]}
OPTIONS = {"iterations": 10, "learning_rate": 0.1, "seed": 0}

CALLS = {
    "predict": lambda x, _: NET.predict(x),
    "samples": lambda x, _: NET.predict_samples(x, 2, seed=0),
    "transform": lambda x, _: NET.transform(x),
    "jacobian": lambda x, _: NET.jacobian(x),
    "evaluate": NET.evaluate,
    "gradient": lambda x, y: NET.gradient(x, y).norm2,
    "standardized": lambda x, y: NET.standardized(x, y).predict(X),
    "encode": lambda x, _: autoencoder(3, 2, metadata=NAMES).encode(x),
    "step": lambda x, y: rsg.Trainer(NET, learning_rate=1, seed=0).step(x, y),
    "live": lambda x, _: rsg.Trainer(NET, learning_rate=1).predict(x),
    "train": lambda x, y: rsg.train(NET, x, y, validation=(x, y), **OPTIONS).validation_loss,
    "many": lambda x, y: bits(rsg.train_many([rsg.Job(NET, **OPTIONS)], x, y)[0].network),
    "pretrain": lambda x, _: bits(rsg.pretrain(NET, x, **OPTIONS).network),
    "smoothness": lambda x, y: rsg.diagnostics.smoothness(NET, x, y, seed=0),
}


@pytest.fixture(params=["pandas", "arrow", "polars"])
def frame(request):
    if request.param == "polars":
        return pytest.importorskip("polars", reason="needs Polars").DataFrame
    return pd.DataFrame if request.param == "pandas" else pa.table


@pytest.mark.parametrize("call", CALLS)
def test_columns_go_by_name_and_others_are_left_out(call, frame):
    x, y = frame(SHUFFLED_X | {"note": ["text"] * 20}), frame(SHUFFLED_Y)
    assert np.array_equal(CALLS[call](x, y), CALLS[call](X, Y))


def test_a_data_set_remembers_its_names(frame, any_trainer):
    data = rsg.Dataset(frame(SHUFFLED_X), frame(SHUFFLED_Y), np.arange(20)).subset(slice(15))
    wanted = bits(trained(NET, rsg.Dataset(X[:15], Y[:15], np.arange(15)), kind=any_trainer))
    for same in (data, pickle.loads(pickle.dumps(data))):
        assert bits(trained(NET, same, kind=any_trainer)) == wanted


def test_a_missing_or_repeated_name_is_refused():
    with pytest.raises(ValueError, match="x has no columns named 'b'"):
        NET.predict(pd.DataFrame(X, columns=["a", "B", "c"]))
    with pytest.raises(ValueError, match="y has 2 columns named 'u'"):
        NET.evaluate(X, pd.DataFrame(Y, columns=["u", "u"]))
    other = NET.replace(metadata={"columns": ["c", "b", "a"]})
    with pytest.raises(ValueError, match="name other columns"):
        rsg.train_many(
            [rsg.Job(net, **OPTIONS) for net in (NET, other)], pd.DataFrame(SHUFFLED_X), Y
        )


def test_without_names_on_either_side_columns_go_by_place():
    assert np.array_equal(NET.predict(pd.DataFrame(X)), NET.predict(X))
    unnamed = NET.replace(metadata=None)
    assert np.array_equal(unnamed.predict(pd.DataFrame(X, columns=[*"zyx"])), NET.predict(X))
