"""From one `random_state`, the estimators make the steps of scikit-learn's own."""

import inspect
import warnings

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn import neural_network as theirs
from sklearn.exceptions import ConvergenceWarning

from rsgcore import estimators as ours

pytestmark = pytest.mark.skipif(
    "loss" not in theirs.MLPRegressor().get_params(),
    reason="scikit-learn has sample weights and the Poisson loss from 1.7",
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(53, 5))
WEIGHT = RNG.uniform(0.1, 3, 53) * (np.arange(53) % 9 > 0)
TASKS = {
    "binary": ("MLPClassifier", np.where(X[:, 0] > X[:, 1], "CN", "AD"), {}),
    "classes": ("MLPClassifier", X[:, :3].argmax(axis=1) * 2 - 1, {}),
    "labels": ("MLPClassifier", (X[:, :3] > 0).astype(int), {}),
    "value": ("MLPRegressor", np.sin(X[:, 0]) + X[:, 1], {}),
    "values": ("MLPRegressor", np.tanh(X[:, :2]), {}),
    "counts": ("MLPRegressor", RNG.poisson(np.exp(X[:, :2] / 2)), {"loss": "poisson"}),
}
# 53 rows leave a last batch of 5. An epsilon and an alpha this large show in every step.
USUAL = {
    "hidden_layer_sizes": (7, 4),
    "batch_size": 16,
    "max_iter": 6,
    "learning_rate_init": 0.02,
    "alpha": 0.3,
    "epsilon": 1e-3,
    "random_state": 1,
}
STALLING = {"tol": 0.05, "n_iter_no_change": 1, "max_iter": 60}
SOLVERS = {
    "adam": {},
    "adam stalls": STALLING | {"learning_rate": "adaptive", "beta_1": 0.5, "beta_2": 0.9},
    "nesterov": {"solver": "sgd"},
    "momentum": {"solver": "sgd", "nesterovs_momentum": False, "shuffle": False},
    "no friction": {"solver": "sgd", "momentum": 1.0, "max_iter": 2},
    "plain": {"solver": "sgd", "momentum": 0, "batch_size": "auto"},
    "invscaling": {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.3},
    "adaptive": STALLING | {"solver": "sgd", "learning_rate": "adaptive"},
    "early": STALLING | {"early_stopping": True, "validation_fraction": 0.3},
    "lbfgs": {"solver": "lbfgs"},
    "lbfgs converges": {"solver": "lbfgs", "tol": 0.2, "max_iter": 50},
    "clipped": {"batch_size": 54},
}


def compare(task, train, x=X, tolerance=1e-9, **options):
    kind, y, own = TASKS[task]
    if task == "binary" and "early_stopping" in options and sklearn.__version__.startswith("1.7."):
        pytest.skip("scikit-learn 1.7 cannot stop early on labels that are text")
    fitted, warned = [], []
    for module in (ours, theirs):
        fitted.append(getattr(module, kind)(**USUAL | own | options))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            train(fitted[-1], x, y)
        warned.append([(w.category, str(w.message)[:16]) for w in caught])
    assert warned[0] == warned[1]
    mine, peer = fitted
    names = {name for name in vars(peer) if name.endswith("_") and name[0] != "_"}
    assert names == {name for name in vars(mine) if name.endswith("_")}
    for name in names:
        assert_same(getattr(mine, name), getattr(peer, name), tolerance, name)
    for name in ("predict", "predict_proba", "predict_log_proba"):
        if hasattr(peer, name):
            assert_same(getattr(mine, name)(x), getattr(peer, name)(x), tolerance, name)
    return mine, warned[0]


def assert_same(mine, peer, tolerance, name):
    if isinstance(peer, list):
        for pair in zip(mine, peer, strict=True):
            assert_same(*pair, tolerance, name)
    elif np.asarray(peer).dtype.kind == "f":
        assert np.shape(mine) == np.shape(peer), name
        assert np.ndim(peer) == 0 or mine.dtype == peer.dtype, name
        np.testing.assert_allclose(mine, peer, rtol=tolerance, atol=tolerance, err_msg=name)
    else:
        np.testing.assert_array_equal(mine, peer, err_msg=name, strict=True)


def fit(model, x, y):
    model.fit(x, y)


def fit_weighted(model, x, y):
    """scikit-learn keeps rows of no weight in the split for early stopping, and we do not."""
    model.fit(x, y, np.where(WEIGHT, WEIGHT, 1) if model.early_stopping else WEIGHT)


@pytest.mark.parametrize("kind", ["MLPClassifier", "MLPRegressor"])
def test_parameters_have_the_same_order_and_defaults(kind):
    mine, peer = (getattr(module, kind) for module in (ours, theirs))
    assert mine().get_params().items() >= peer().get_params().items()
    for name in ("__init__", "fit", "partial_fit", "predict", "score"):
        given = [inspect.signature(getattr(each, name)).parameters for each in (mine, peer)]
        positional = [[p.name for p in each.values() if p.kind != p.KEYWORD_ONLY] for each in given]
        assert positional[0] == positional[1]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("task", ["binary", "values"])
def test_every_solver_and_schedule_ends_at_the_same_weights(task, solver):
    model, _ = compare(task, fit, **SOLVERS[solver])
    assert (model.n_iter_ < model.max_iter) == ("tol" in SOLVERS[solver])


@pytest.mark.parametrize("solver", ["adam", "nesterov", "early", "lbfgs"])
@pytest.mark.parametrize("task", TASKS)
def test_every_kind_of_target_with_sample_weights(task, solver):
    compare(task, fit_weighted, **SOLVERS[solver])


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh"])
@pytest.mark.parametrize("hidden", [(), 3])
def test_every_activation_and_form_of_sizes(activation, hidden):
    compare("classes", fit, activation=activation, hidden_layer_sizes=hidden)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_float32_rows_give_weights_of_the_same_type(solver):
    compare("classes", fit, X.astype(np.float32), tolerance=1e-5, solver=solver, max_iter=2)


@pytest.mark.parametrize("solver", ["adam", "early", "lbfgs"])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_rows_in_several_blocks(form, solver, monkeypatch):
    monkeypatch.setattr("rsgcore.estimators._rows._BLOCK_VALUES", 170)
    compare("classes", fit_weighted, form(X * (X > 0)), **SOLVERS[solver])


@pytest.mark.parametrize("solver", ["adam", "invscaling", "adaptive"])
@pytest.mark.parametrize("task", ["classes", "labels", "value"])
def test_partial_fit_carries_the_solver_on(task, solver):
    def train(model, x, y):
        classes = {"classes": {"classes": [3, 1, -1]}, "labels": {"classes": [0, 1, 2]}}
        for call in range(8):
            rows = slice(call % 2, None, 2)
            model.partial_fit(x[rows], y[rows], **classes.get(task, {}))
            model.set_params(alpha=0.1 * call, batch_size=9)

    compare(task, train, **SOLVERS[solver])


@pytest.mark.parametrize("solver", ["adam", "invscaling", "adaptive", "lbfgs"])
def test_warm_start_keeps_weights_and_records_but_not_the_solver(solver):
    def train(model, x, y):
        model.fit(x, y).set_params(learning_rate_init=0.01, activation="tanh").fit(x[9:], y[9:])

    compare("binary", train, warm_start=True, **SOLVERS[solver])


def test_coefficients_that_a_user_changes_are_used():
    def train(model, x, y):
        model.partial_fit(x, y)
        model.coefs_[0][2] = 0
        model.partial_fit(x, y)
        model.intercepts_ = [part + 1 for part in model.intercepts_]

    compare("value", train)


def test_one_class_is_predicted():
    compare("binary", lambda model, x, y: model.fit(x, np.full(len(x), "AD")))


def test_a_data_frame_and_a_column_of_targets():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(X, columns=list("abcde"))
    model, warned = compare("binary", lambda m, x, y: m.fit(x, pandas.DataFrame(y)), frame)
    assert [category.__name__ for category, _ in warned] == [
        "DataConversionWarning",
        ConvergenceWarning.__name__,
    ]
    assert dict(model.network_.metadata) == {"labels": ["AD", "CN"], "columns": list("abcde")}
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bacde")])


def test_verbose_prints_the_same_losses_and_scores(capsys):
    compare("value", fit, verbose=True, early_stopping=True, max_iter=3)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 12
    assert lines[:6] == lines[6:]
