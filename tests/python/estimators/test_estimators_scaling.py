"""`standardize=True` on columns with a large offset or no spread."""

import numpy as np
import pytest
from scipy import sparse

from rsgcore.estimators import DenoisingAutoencoder, MLPClassifier, MLPRegressor
from support import bits

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).random((200, 2), np.float32)
WITH_CONSTANT = np.column_stack([X, np.full(200, 101325.3, np.float32)])
MOVED = WITH_CONSTANT - np.float32([0, 0, 325])
WEIGHT = np.random.default_rng(1).random(200) * (np.arange(200) % 7 > 0)
USUAL = {"standardize": True, "learning_rate_init": 0.01, "batch_size": 20, "random_state": 0}

any_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
any_solver = pytest.mark.parametrize(
    "options",
    [{}, {"solver": "sgd"}, {"solver": "lbfgs"}, {"early_stopping": True}, {"pretrain": 2}],
    ids=str,
)


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr("rsgcore.estimators._rows._BLOCK_VALUES", 300)


def by_formula(model, x):
    hidden = np.maximum(0, x @ model.coefs_[0] + model.intercepts_[0])
    return (hidden @ model.coefs_[1] + model.intercepts_[1])[:, 0]


@any_form
@any_solver
@pytest.mark.parametrize(("offset", "slope"), [(1.7e9, 10), (-76000, 0.01)])
def test_a_target_with_a_large_offset_keeps_its_digits(offset, slope, options, form):
    y = offset + slope * X[:, 0].astype(np.float64)
    model = MLPRegressor(**USUAL | options).fit(form(X), y)
    predicted = model.predict(form(X))
    assert np.abs(predicted - y).max() < 0.05 * slope
    np.testing.assert_allclose(by_formula(model, X), predicted, rtol=0, atol=1e-5 * slope)
    model.intercepts_[1] += slope
    np.testing.assert_allclose(model.predict(X), predicted + slope, rtol=0, atol=1e-5 * slope)


def test_an_input_with_a_large_offset_keeps_its_digits_in_the_coefficients():
    x = 100 * X + np.float32(1e7)
    model = MLPRegressor(**USUAL).fit(x, X[:, 0])
    np.testing.assert_allclose(by_formula(model, x), model.predict(x), rtol=0, atol=1e-5)


def test_coefficients_that_were_rounded_to_float32_leave_the_network_as_it_is():
    model = MLPRegressor(**USUAL, max_iter=2).fit(X, 1.7e9 + 10.0 * np.arange(200))
    before = bits(model.network_)
    model.intercepts_ = [part.astype(np.float32) for part in model.intercepts_]
    assert bits(model.network_) == before


@any_form
@any_solver
@pytest.mark.parametrize("constant", [0, 0.1, 1.7e9 + 0.1])
def test_a_constant_target_is_predicted_as_itself(constant, options, form):
    y = np.column_stack([1e-8 * X[:, 0], np.full(200, constant)])
    model = MLPRegressor(**USUAL | options, max_iter=30).fit(form(X), y, WEIGHT)
    assert (model.predict(5 * X)[:, 1] == constant).all()
    assert np.abs(model.predict(X)[:, 0] - y[:, 0]).max() < 1e-9


@any_form
@any_solver
@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_an_input_that_is_constant_in_training_has_no_effect(kind, options, form):
    x = np.where(WEIGHT[:, None] > 0, WITH_CONSTANT, MOVED)
    model = kind(**USUAL | options, max_iter=10).fit(form(x), X[:, 0] > 0.5, WEIGHT)
    predict = getattr(model, "predict_proba", model.predict)
    np.testing.assert_array_equal(predict(MOVED), predict(WITH_CONSTANT))
    assert not model.coefs_[0][2].any()
    assert model.score(MOVED, X[:, 0] > 0.5) > 0.7


@any_form
def test_unlabelled_rows_count_in_the_scaling_of_the_inputs(form):
    model = MLPRegressor(**USUAL, pretrain=1, max_iter=1)
    net = model.fit(form(WITH_CONSTANT), X[:, 0], X_unlabeled=form(MOVED)).network_
    both = np.vstack([WITH_CONSTANT, MOVED]).astype(np.float64)
    np.testing.assert_allclose([net.x_shift, net.x_scale], [both.mean(0), both.std(0)], rtol=1e-10)
    assert net.y_scale == pytest.approx(X[:, 0].std())


@any_form
@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_the_autoencoder_restores_offsets_and_constants(solver, form):
    x = np.column_stack([1000 * X[:, 0] + np.float32(1e9), WITH_CONSTANT[:, 1:]])
    model = DenoisingAutoencoder(4, "identity", dropout=0, solver=solver, tol=1e-8, **USUAL)
    codes = model.fit(form(x)).transform(form(x))
    np.testing.assert_array_equal(model.transform(x - np.float32([0, 0, 325])), codes)
    restored = model.inverse_transform(codes)
    assert (restored[:, 2] == x[:, 2]).all()
    assert restored.dtype == np.float64
    assert np.abs(restored - x).max() < 5  # float32 has steps of 64 there
    assert model.score(form(x)) == pytest.approx(-np.square(restored - x).mean(), rel=1e-3)
