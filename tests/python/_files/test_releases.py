"""What each release stored still opens, predicts and trains as it did."""

import json
import pickle
import runpy
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.exceptions import InconsistentVersionWarning

from rsgcore import cli

FIXTURES = Path(__file__).parents[2] / "fixtures"
MAKER = runpy.run_path(str(FIXTURES / "make_release.py"))


@pytest.fixture(params=sorted(FIXTURES.glob("release-*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


def expected(release, name):
    return json.loads((release / "expected.json").read_text())[name]


@pytest.mark.parametrize(
    ("kind", "results"), [("library", "library_results"), ("estimators", "estimator_results")]
)
def test_pickles_predict_and_go_on(release, kind, results):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)  # of scikit-learn's own parts
        objects = pickle.loads((release / f"{kind}.pickle").read_bytes())
    found, wanted = MAKER[results](objects), expected(release, kind)
    assert found.keys() == wanted.keys()
    for name, values in found.items():
        np.testing.assert_allclose(values, wanted[name], rtol=1e-5, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("name", MAKER["CHECKPOINTS"])
def test_a_paused_checkpoint_ends_as_the_unbroken_run_did(release, name, tmp_path):
    path, seen = shutil.copy(release / f"{name}.safetensors", tmp_path), []
    run = MAKER["checkpointed"](name, path, lambda trainer, _: seen.append(trainer.updates))
    assert seen == [20, 30, 40, 50, 60]
    np.testing.assert_allclose(run.network.predict(MAKER["X"]), expected(release, name), rtol=1e-11)


def test_a_model_of_the_command_predicts_its_table(release, tmp_path):
    files = release / "command.safetensors", release / "table.csv", "--out", tmp_path / "out.csv"
    assert cli.main(["predict", *map(str, files)]) == 0
    found, wanted = (
        np.loadtxt(path, skiprows=1, encoding="utf-8-sig")
        for path in (files[-1], release / "predictions.csv")
    )
    np.testing.assert_allclose(found, wanted, rtol=1e-6)
