"""Intervals, probabilities, and the linear model on small tables, against the truth."""

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore._workflow import _calibration
from rsgcore._workflow._members import Members
from rsgcore._workflow._problem import Problem

linear_model = pytest.importorskip("sklearn.linear_model")

QUICK = {"effort": 0.1, "seed": 0}


def covered(model, x, y, level):
    low, high = model.interval(x, level)
    return np.mean((low <= y) & (y <= high))


def test_intervals_cover_what_they_claim_and_are_wider_where_errors_are():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (14_000, 3))
    y = np.sin(6 * x[:, 0]) + (0.05 + x[:, 1]) * (rng.gamma(4, 0.25, len(x)) - 1)
    model, x, y = rsg.fit(x[:4000], y[:4000], **QUICK), x[4000:], y[4000:]
    for level in (0.5, 0.9, 0.99):
        assert covered(model, x, y, level) == pytest.approx(level, abs=0.025)
    calm, rough = x[:, 1] < 0.25, x[:, 1] > 0.75
    for part in (calm, rough):
        assert covered(model, x[part], y[part], 0.9) == pytest.approx(0.9, abs=0.05)
    low, high = model.interval(x)
    assert np.mean((high - low)[rough]) > 3 * np.mean((high - low)[calm])
    assert np.mean(high - model.predict(x)) > 1.2 * np.mean(model.predict(x) - low)


def test_a_level_beyond_the_rows_still_widens_the_interval():
    x = np.random.default_rng(0).normal(size=(30, 2))
    model = rsg.fit(x[:, :1], x.sum(axis=1), **QUICK)
    widths = [np.diff(model.interval(x[:1, :1], p), axis=0).item() for p in (0.9, 0.99, 0.9999)]
    assert 0 < widths[0] < widths[1] < widths[2]


def test_a_forecast_has_the_errors_of_a_forecast_and_follows_a_trend():
    rng = np.random.default_rng(0)
    time = np.arange(600.0)[:, None]
    walk = rsg.fit(time[:500], np.cumsum(rng.normal(size=500)), time="1", **QUICK)
    inside, beyond = np.diff(walk.interval([[250], [520]]), axis=0)[0]
    assert beyond > 1.5 * inside
    trend = rsg.fit(time[:500], time[:500, 0] + rng.normal(size=500), time="1", **QUICK)
    assert np.abs(trend.predict(time[500:]) - time[500:, 0]).max() < 3


def test_probabilities_are_near_the_true_ones():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    true = 1 / (1 + np.exp(-2 * x[:, 0] * x[:, 1]))
    model = rsg.fit(x[:3000], (rng.random(6000) < true)[:3000], **QUICK)
    found = model.predict_proba(x[3000:])[:, 1]
    for part in np.array_split(found.argsort(), 5):
        assert found[part].mean() == pytest.approx(true[3000:][part].mean(), abs=0.04)


@pytest.mark.parametrize("factor", [0.6, 2.5])
def test_the_temperature_undoes_too_much_or_too_little_confidence(factor):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8000, 1))
    y = (rng.random(8000) < 1 / (1 + np.exp(-x[:, 0]))).astype(int)
    net = rsg.Network([1, 2], output="softmax", seed=0).replace(weights=[[[0], [factor]]])
    problem = Problem(x, np.arange(8000), (), y, {"labels": [0, 1]})
    found = _calibration.calibrated(Members([net], *[net.predict(x)] * 2), problem)
    assert found.networks[0].weights[0][1, 0] == pytest.approx(1, abs=0.07)
    np.testing.assert_allclose(found.fair, found.networks[0].predict(x), atol=1e-5)


@pytest.mark.parametrize("classes", [False, True])
def test_on_few_rows_it_keeps_up_with_a_linear_model(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 40))
    y = x @ rng.normal(size=40) + 2 * rng.normal(size=3000)
    y, kind = (y > 0, linear_model.LogisticRegression) if classes else (y, linear_model.Ridge)
    errors = [
        np.std((each.predict_proba(x[200:])[:, 1] if classes else each.predict(x[200:])) - y[200:])
        for each in (rsg.fit(x[:200], y[:200], **QUICK), kind().fit(x[:200], y[:200]))
    ]
    assert errors[0] < 1.02 * errors[1]
