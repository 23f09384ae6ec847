"""Networks that answer as one."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import rsgcore as rsg
from support import autoencoder, network

FROZEN = Path(__file__).parents[2] / "fixtures/ensemble"
RNG = np.random.default_rng(0)
X, Y = RNG.normal(5, 2, (40, 3)), RNG.normal(100, 9, (40, 2))
MEMBERS = [
    network([3, 7, 2], activation="silu", output="linear", keep=[1, 0.8]).standardized(X, Y),
    network([3, 2], output="linear", dtype="float64", seed=2),
    network([3, 4, 5, 2], activation="tanh", output="exp", seed=3).standardized(X),
]
ENSEMBLE = rsg.Ensemble(MEMBERS, metadata={"columns": ["a", "b", "c"]})


def test_its_results_are_the_mean_and_the_deviation_of_its_members():
    each = np.array([net.predict(X) for net in MEMBERS])
    np.testing.assert_allclose(ENSEMBLE.predict(X), each.mean(axis=0), 1e-14, strict=True)
    np.testing.assert_allclose(ENSEMBLE.spread(X), each.std(axis=0), 1e-13, strict=True)
    assert not rsg.Ensemble(MEMBERS[:1]).spread(X).any()
    assert ENSEMBLE.predict(X[:0]).shape == ENSEMBLE.spread(X[:0]).shape == (0, 2)


def test_its_derivatives_are_those_of_its_predictions():
    wide = rsg.Ensemble([net.replace(dtype="float64") for net in MEMBERS])
    steps = [(wide.predict(X + h) - wide.predict(X - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(wide.jacobian(X), np.stack(steps, axis=2), atol=1e-7)


def test_its_range_is_that_of_all_its_members():
    assert ENSEMBLE.x_lowest is None
    parts = [MEMBERS[1].replace(x_lowest=low, x_highest=[9, 9, 9]) for low in ([1, 2, 3], [2] * 3)]
    assert rsg.Ensemble([MEMBERS[0], *parts]).x_lowest.tolist() == [1, 2, 2]


def test_a_frame_goes_by_the_names_of_its_columns():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=list("abc"))
    assert np.array_equal(ENSEMBLE.predict(frame[list("cab")]), ENSEMBLE.predict(X))


@pytest.mark.parametrize(
    "copied", [lambda e: rsg.load(e.to_bytes()), lambda e: pickle.loads(pickle.dumps(e))]
)
def test_a_file_and_a_pickle_hold_all_of_it(copied):
    many = rsg.Ensemble(MEMBERS * 4, metadata={"note": "é"})
    twin = copied(many)
    assert type(twin) is rsg.Ensemble
    assert twin.metadata == {"note": "é"}
    assert [net.to_bytes() for net in twin.members] == [net.to_bytes() for net in many.members]
    assert twin.to_bytes() == many.to_bytes()


def test_the_frozen_file_and_pickle_open():
    expected = json.loads((FROZEN / "expected.json").read_text())
    file = (FROZEN / "ensemble.safetensors").read_bytes()
    for ensemble in (rsg.load(file), pickle.loads((FROZEN / "ensemble.pickle").read_bytes())):
        for name in ("predict", "spread"):
            np.testing.assert_allclose(getattr(ensemble, name)(expected["x"]), expected[name], 1e-5)


def test_onnx_gives_the_predictions_and_the_spread():
    runtime = pytest.importorskip("onnxruntime")
    ENSEMBLE.to_onnx(file := io.BytesIO())
    pytest.importorskip("onnx").checker.check_model(file.getvalue(), full_check=True)
    found = runtime.InferenceSession(file.getvalue()).run(["y", "spread"], {"x": X})
    np.testing.assert_allclose(found, [ENSEMBLE.predict(X), ENSEMBLE.spread(X)], 1e-5)


@pytest.mark.parametrize(
    ("networks", "words"),
    [
        ([], "at least one"),
        (MEMBERS[0], "networks must be a list"),
        ([MEMBERS[0], network([3, 4])], r"networks\[1\] has 3 inputs and 4 outputs"),
        ([autoencoder(3, 2)], r"networks\[0\] must be an rsgcore.Network"),
        ([ENSEMBLE], r"networks\[0\] must be an rsgcore.Network"),
        ([network([3, 2], metadata={"labels": list(own)}) for own in ("ab", "ba")], "'labels'"),
    ],
)
def test_networks_that_do_not_belong_together_are_refused(networks, words):
    with pytest.raises((TypeError, ValueError), match=words):
        rsg.Ensemble(networks)


def test_it_is_neither_trained_nor_taken_for_a_checkpoint(tmp_path):
    with pytest.raises(TypeError, match="Network"):
        rsg.train(ENSEMBLE, X, Y, iterations=1)
    ENSEMBLE.save(path := tmp_path / "ensemble")
    with pytest.raises(ValueError, match="checkpoint"):
        rsg.train(MEMBERS[0], X, Y, iterations=1, checkpoint=path)
    assert path.read_bytes() == ENSEMBLE.to_bytes()
