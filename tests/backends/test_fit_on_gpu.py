"""Ensembles and `fit` on a GPU, beside the CPU's."""

import numpy as np
import pytest

import rsgcore as rsg
from support import network

X = np.random.default_rng(0).normal(size=(12, 2))


def test_an_ensemble_leaves_its_results_where_the_rows_are(cupy):
    if not hasattr(cupy, "add"):
        pytest.skip("the emulator's stand-in for CuPy has no arithmetic")
    ensemble = rsg.Ensemble([network([2, 3, 2], seed=seed) for seed in range(2)])
    for call in (ensemble.predict, ensemble.spread, ensemble.jacobian):
        found = call(cupy.asarray(X))
        assert isinstance(found, cupy.ndarray)
        np.testing.assert_allclose(cupy.asnumpy(found), call(X), atol=1e-6)


def test_a_fit_is_the_cpu_s_up_to_rounding(gpu, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.setattr("rsgcore._workflow._linear._FEW_ROWS", 0)  # which would take over
    monkeypatch.setattr("rsgcore._workflow._linear._FEW_FOR_AN_INPUT", 0)
    ours, theirs = (rsg.fit(X, X[:, 0], effort=1e-4, seed=0, device=d) for d in (gpu, "cpu"))
    assert ours.predict(X).std() > 0.01
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)
