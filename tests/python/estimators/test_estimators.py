"""The estimators among scikit-learn's tools, and with awkward input."""

import copy
import os
import pickle
import threading
import tracemalloc

import joblib
import numpy as np
import pytest
import threadpoolctl
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import rsgcore as rsg
from rsgcore.estimators import DenoisingAutoencoder, MLPClassifier, MLPRegressor, _descent, _threads
from support import bits

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(60, 4))
Y = X.argmax(axis=1)
SMALL = {"hidden_layer_sizes": (6,), "batch_size": 16, "max_iter": 4, "random_state": 0}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor, DenoisingAutoencoder])
def test_every_check_of_scikit_learn_passes(kind):
    check_estimator(kind(max_iter=40, learning_rate_init=0.01, random_state=0))


def test_partial_fit_takes_a_batch_with_one_of_the_declared_classes():
    model = MLPClassifier(warm_start=True, random_state=0)
    before = model.partial_fit(X[Y == 2], Y[Y == 2], classes=[0, 1, 2, 3]).predict_proba(X)
    after = model.partial_fit(X[Y == 1], Y[Y == 1]).predict_proba(X)
    assert after.shape == (60, 4)
    assert after[Y == 1, 1].mean() > before[Y == 1, 1].mean()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.partial_fit(X, Y + 1), r"y has \[4\], not among the classes"),
        (lambda m: m.partial_fit(X, Y, classes=[0, 1]), "classes is"),
        (lambda m: m.partial_fit(X, np.eye(4)[Y]), "does not suit"),
        (lambda m: m.partial_fit(X[:, :3], Y), "3 features"),
        (lambda m: m.partial_fit(X, Y, np.arange(60) - 1), "sample_weight has -1 at row 0"),
        (lambda m: m.fit(X[:, :3], X[:, 0]), "Unknown label type"),
        (lambda m: m.fit(X[:, :3], np.eye(4)[Y] * 2), "y has 2.0 at row 0"),
        (lambda m: m.fit(X, Y, X_val=X, y_val=Y), "X_val needs early_stopping"),
        (lambda m: m.fit(np.ma.masked_greater(X, 2), Y), "X has a masked value at row"),
        (lambda m: m.fit(X, Y, y_val=Y), "need X_val"),
        (lambda m: m.fit(X, Y, X_unlabeled=X), "X_unlabeled needs pretrain"),
    ],
)
def test_a_refused_call_changes_nothing(call, message):
    model = MLPClassifier(**SMALL).fit(X, Y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        call(model)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("warm_start", [False, True])
def test_divergence_is_a_value_error_too_and_keeps_the_earlier_fit(warm_start):
    model = MLPRegressor(**SMALL, solver="sgd", warm_start=warm_start).fit(X, Y)
    before = pickle.dumps(model.set_params(learning_rate_init=10.0, max_iter=50))
    with pytest.raises(ValueError, match="lower learning_rate_init") as caught:
        model.fit(X, Y * 1e6)
    assert pickle.dumps(model) == before
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, rsg.DivergenceError)
    assert error.iteration > 4  # after an epoch was recorded


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden_layer_sizes": (3, 0)}, r"hidden_layer_sizes\[1\] must be at least 1"),
        ({"activation": "sigmoid"}, 'activation must be one of "identity", "logistic"'),
        ({"learning_rate": 0.1}, "learning_rate must be a string"),
        ({"dropout": 1}, "dropout must be at least 0 and below 1"),
        ({"dropout": [0.1]}, "dropout must be one number or a list of 2"),
        ({"dropout": 0.1, "hidden_layer_sizes": ()}, "dropout acts on hidden layers"),
        ({"dropout": 0.1, "solver": "lbfgs"}, "does not take dropout"),
        ({"max_norm": 1, "solver": "lbfgs"}, "does not take max_norm"),
        ({"pretrain": -1}, "pretrain must be 0 or more"),
        ({"class_weight": {0: -1}}, r"class_weight\[0\] must be 0 or more"),
        ({"class_weight": {"0": 2}}, r"class_weight has \['0'\], not among"),
        ({"early_stopping": True, "validation_fraction": 0.01}, "validation set is too small"),
        ({"device": "gpu"}, "device"),
    ],
)
def test_a_bad_parameter_is_named_and_nothing_is_fitted(options, message):
    model = MLPClassifier(**SMALL | options)
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
    assert vars(model).keys() == model.get_params().keys()


@pytest.mark.parametrize(
    "change", [{"hidden_layer_sizes": 7}, {"standardize": True}, {"loss": "poisson"}]
)
def test_a_warm_start_refuses_what_the_weights_cannot_follow(change):
    model = MLPRegressor(**SMALL, warm_start=True).fit(X, Y).set_params(**change)
    with pytest.raises(ValueError, match=next(iter(change))):
        model.fit(X, Y)


def test_a_warm_start_that_never_scores_higher_keeps_the_best_weights():
    model = MLPRegressor(**SMALL, warm_start=True, early_stopping=True)
    best = model.fit(X, Y, X_val=X, y_val=Y).network_
    model.fit(X, -Y, X_val=X, y_val=Y)
    assert max(model.validation_scores_[4:]) < model.best_validation_score_
    assert bits(model.network_) == bits(best)


def test_text_labels_with_early_stopping_give_the_model_of_integer_labels():
    numbers = (X[:, 0] > 0).astype(int)
    words = np.array(["AD", "CN"], dtype=object)
    first, second = (
        MLPClassifier(**SMALL, early_stopping=True).fit(X, y) for y in (numbers, words[numbers])
    )
    assert bits(first.network_) == bits(second.network_)
    assert list(words[first.predict(X)]) == list(second.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        MLPClassifier(**SMALL, dropout=0.3, standardize=True),
        MLPRegressor(**SMALL, solver="sgd", learning_rate="invscaling", max_norm=0.5),
        DenoisingAutoencoder(3, max_iter=4, random_state=0),
    ],
)
def test_partial_fit_after_pickling_gives_the_bits_of_a_twin(model):
    twin = copy.deepcopy(model).fit(X, Y)
    model = pickle.loads(pickle.dumps(copy.deepcopy(model).fit(X, Y)))
    fitted = bits(model.network_)
    for each in (model, twin):
        each.partial_fit(X, Y).partial_fit(X[:20], Y[:20])
    assert bits(model.network_) == bits(twin.network_) != fitted
    assert model.loss_curve_ == twin.loss_curve_


@pytest.mark.parametrize("method", ["predict", "partial_fit"])
def test_coefficients_that_are_given_to_an_unfitted_model_are_refused(method):
    fitted, model = MLPRegressor(**SMALL).fit(X, Y), MLPRegressor(**SMALL)
    model.coefs_, model.intercepts_ = fitted.coefs_, fitted.intercepts_
    with pytest.raises(NotFittedError, match="coefs_ was set"):
        model.predict(X) if method == "predict" else model.partial_fit(X, Y)


@pytest.mark.parametrize(
    "model",
    [
        MLPRegressor(hidden_layer_sizes=1, max_iter=1, random_state=0),
        DenoisingAutoencoder(1, max_iter=1, random_state=0),
    ],
)
def test_names_that_outgrow_a_files_header_are_pickled(model):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(X, columns=[letter * 5_000_000 for letter in "abcd"])
    model = copy.deepcopy(model).fit(frame, Y)
    with pytest.raises(ValueError, match="metadata is too large"):
        model.network_.to_bytes()
    twin = pickle.loads(pickle.dumps(model))
    assert twin.network_.metadata["columns"] == list(frame.columns)
    assert bits(twin.partial_fit(frame, Y).network_) == bits(model.partial_fit(frame, Y).network_)


def test_labels_that_outgrow_a_files_header_are_pickled():
    labels = np.array([letter * 5_000_000 for letter in "abcd"], dtype=object)
    model = MLPClassifier(max_iter=1, random_state=0).fit(np.eye(4), labels)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.network_.metadata["labels"] == list(labels)
    np.testing.assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("seed", range(20))
def test_early_stopping_splits_only_the_rows_that_have_weight(seed, form):
    random = np.random.default_rng(seed)
    x, weight = random.normal(size=(100, 4)), random.permutation(100) < 20
    for kind, y in [(MLPClassifier, x[:, 0] > 0), (MLPRegressor, x[:, 0])]:
        options = SMALL | {"early_stopping": True, "random_state": seed}
        model = kind(**options).fit(form(x), y, weight)
        plain = kind(**options).fit(form(x[weight]), y[weight])
        assert bits(model.network_) == bits(plain.network_)
        assert model.validation_scores_ == plain.validation_scores_


def test_early_stopping_takes_a_class_with_one_row_that_has_weight():
    y = np.arange(60) < 30
    model = MLPClassifier(**SMALL, early_stopping=True).fit(X, y, np.arange(60) >= 29)
    assert model.t_ == 4 * 27  # of 31 rows, 4 are held out


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("y", "logits", "expected"),
    [
        (Y % 3, [100, -100, 0], [0, -200, -100]),
        (Y % 3, [1000, -1000, 0], [0, -2000, -1000]),
        (Y % 2, [100], [-100, 0]),
        (Y % 2, [-1000], [0, -1000]),
        (np.eye(4)[Y], [-1000, -100, 0, 100], [-1000, -100, -np.log(2), 0]),
    ],
)
def test_log_probabilities_come_from_the_logits(y, logits, expected, dtype):
    x = X.astype(dtype)
    model = MLPClassifier(**SMALL, standardize=True, dropout=0.2).fit(x, y)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(x)), model.predict_proba(x), 1e-5)
    model.coefs_[-1][:], model.intercepts_[-1][:] = 0, logits
    assert model.predict_log_proba(x).dtype == dtype
    np.testing.assert_allclose(model.predict_log_proba(x), [expected] * 60, rtol=1e-6, atol=1e-30)


def test_the_less_likely_of_two_classes_keeps_its_digits():
    model = MLPClassifier(**SMALL).fit(X, Y % 2)
    model.coefs_[-1][:], model.intercepts_[-1][:] = 0, 100
    np.testing.assert_allclose(model.predict_proba(X[:1]), [[np.exp(-100), 1]], rtol=1e-12)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "options",
    [{}, {"early_stopping": True, "standardize": True, "pretrain": 1}, {"solver": "lbfgs"}],
)
def test_a_memory_mapped_array_is_not_copied(options, tmp_path, monkeypatch):
    monkeypatch.setattr("rsgcore.estimators._rows._BLOCK_VALUES", 2**14)
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((10_000, 400), np.float32))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    y = x[:, 0] > 0.5
    model = MLPClassifier(2, max_iter=1, random_state=0, **options)
    assert peak_bytes(lambda: model.fit(x, y).predict(x)) < x.nbytes / 5


def test_sparse_rows_are_made_dense_a_block_at_a_time():
    x = sparse.eye(4000, format="csr")
    model = MLPRegressor(hidden_layer_sizes=2, max_iter=1, standardize=True, random_state=0)
    assert peak_bytes(lambda: model.fit(x, np.arange(4000)).predict(x)) < 4000 * 4000 * 8 / 4


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setenv("RSG_THREADS", "4")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpoolctl.threadpool_limits(4):
        yield


@pytest.fixture
def threads_given(monkeypatch):
    """The thread limits of the trainers that are made."""
    given, resumed = [], rsg.Trainer._resumed

    def watched(net, options, state, threads):
        given.append(threads)
        return resumed(net, options, state, threads)

    monkeypatch.setattr(_descent.Trainer, "_resumed", watched)
    return given


@pytest.mark.usefixtures("four_cores")
@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_the_limits_on_blas_and_openmp_hold_for_the_core(solver, threads_given, monkeypatch):
    model = MLPClassifier(**SMALL, solver=solver)
    model.fit(X, Y)
    with threadpoolctl.threadpool_limits(3):
        model.fit(X, Y)
    monkeypatch.setenv("OMP_NUM_THREADS", "2,1")
    model.fit(X, Y)
    assert threads_given == [4, 3 if _threads._blas() else 4, 2]


@pytest.mark.usefixtures("four_cores")
def test_fits_on_threads_divide_the_cores_and_keep_their_bits(threads_given):
    alone = MLPClassifier(**SMALL, dropout=0.2).fit(X, Y)
    epochs = threading.Barrier(2, timeout=20)

    class InStep(MLPClassifier):
        def _outputs_in_mean(self):
            epochs.wait()
            return 1

    fits = (joblib.delayed(InStep(**SMALL, dropout=0.2).fit)(X, Y) for _ in range(2))
    together = joblib.Parallel(2, backend="threading")(fits)
    assert threads_given[0] == 4
    assert threads_given.count(2) == 2
    assert [bits(each.network_) for each in together] == [bits(alone.network_)] * 2


def test_a_grid_search_on_all_cores_gives_each_worker_one_thread(monkeypatch):
    for name in ("RSG_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    parent = os.getpid()

    def scores(model, x, y):
        with _threads.shared() as share:
            return {"score": model.score(x, y), "threads": share(), "away": os.getpid() != parent}

    steps = DenoisingAutoencoder(5, max_iter=3, random_state=0), MLPClassifier(**SMALL)
    grid = {"mlpclassifier__dropout": [0, 0.3]}
    here, spread = (
        GridSearchCV(make_pipeline(*steps), grid, scoring=scores, refit="score", cv=2, n_jobs=jobs)
        .fit(X, Y)
        .cv_results_
        for jobs in (1, -1)
    )
    assert list(spread["mean_test_away"]) == [joblib.cpu_count() > 1] * 2
    assert list(spread["mean_test_threads"]) == [1, 1]
    assert list(spread["mean_test_score"]) == list(here["mean_test_score"])
