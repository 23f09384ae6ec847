"""What the estimators have beyond scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_validate, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

import rsgcore as rsg
from rsgcore.estimators import DenoisingAutoencoder, MLPClassifier, MLPRegressor
from support import bits, parameters

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(64, 4))
RAW = X * [1, 30, 0.01, 5] + [0, 100, 1, -7]
Y = np.digitize(X[:, 0] + X[:, 1], [1, 1.6])
SMALL = {
    "hidden_layer_sizes": (6, 5),
    "batch_size": 16,
    "max_iter": 5,
    "learning_rate_init": 0.02,
    "random_state": 0,
}


def assert_close(first, second):
    np.testing.assert_allclose(parameters(first), parameters(second), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("mask_per", ["sample", "batch"])
@pytest.mark.parametrize(("dropout", "keep"), [(0.25, (1, 0.75, 0.75)), ([0.5, 0, 0], (0.5, 1, 1))])
def test_dropout_takes_the_steps_of_the_reference(dropout, keep, mask_per):
    options = {"solver": "sgd", "momentum": 0, "shuffle": False, "alpha": 0.16, "max_iter": 1}
    model = MLPClassifier(**SMALL | options, dropout=dropout, mask_per=mask_per).fit(X, Y)
    start = model.set_params(warm_start=True).network_
    assert (start.keep, start.mask_per) == (keep, mask_per)
    first_seed = model._paused.options.seed
    seed = model.fit(X, Y)._paused.options.seed
    assert seed != first_seed
    trainer = rsg.reference.Trainer(start, learning_rate=0.02, weight_decay=0.01, seed=seed)
    for rows in np.arange(64).reshape(4, 16):
        trainer.step(X[rows], Y[rows])
    assert_close(model.network_, trainer.network)


@pytest.mark.parametrize(("before", "after"), [(0, 0.5), (0.5, 0)])
def test_a_warm_start_under_another_dropout_begins_at_the_coefficients(before, after):
    model = MLPRegressor(**SMALL, dropout=before, warm_start=True)
    expected = model.fit(X, Y).predict(X)
    model.set_params(dropout=after, learning_rate_init=1e-15).fit(X, Y)
    assert model.network_.keep[1] == 1 - after
    np.testing.assert_allclose(model.predict(X), expected, rtol=1e-9)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_a_box_holds_the_hidden_weights(solver):
    model = MLPClassifier(**SMALL, solver=solver, box=0.2).fit(X, Y)
    assert [np.abs(matrix).max() for matrix in model.coefs_[:2]] == [0.2, 0.2]
    assert np.abs(model.coefs_[2]).max() > 0.2
    assert model.loss_ < np.log(3)


def test_max_norm_holds_each_unit():
    for matrix in MLPRegressor(**SMALL, max_norm=0.3).fit(X, Y).coefs_:
        assert np.linalg.norm(matrix, axis=0).max() == pytest.approx(0.3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_standardize_is_a_scaler_on_the_training_rows_and_targets(form):
    y, weight = RAW[:, 1:3] * 1e3, np.random.default_rng(1).integers(3, size=64)
    x_scaler, y_scaler = (StandardScaler().fit(each, sample_weight=weight) for each in (RAW, y))
    plain = MLPRegressor(**SMALL).fit(x_scaler.transform(RAW), y_scaler.transform(y), weight)
    model = MLPRegressor(**SMALL, standardize=True).fit(form(RAW), y, weight)
    assert_close(model.network_, plain.network_)
    expected = y_scaler.inverse_transform(plain.predict(x_scaler.transform(RAW)))
    np.testing.assert_allclose(model.predict(form(RAW)), expected, rtol=1e-9)


def test_held_out_rows_stay_out_of_the_scaling():
    model = MLPRegressor(**SMALL, standardize=True, early_stopping=True)
    model.fit(np.arange(20.0)[:, None] ** 2, np.arange(20))
    random = np.random.RandomState(0)
    random.uniform(size=parameters(model.network_).size)
    kept = train_test_split(np.arange(20.0) ** 2, test_size=0.1, random_state=random)[0]
    assert model.network_.x_shift == pytest.approx(kept.mean())


def test_coefficients_give_the_predictions_under_dropout_and_scaling():
    def by_formula(values):
        for matrix, biases in zip(model.coefs_, model.intercepts_, strict=True):
            values = np.tanh(sums := values @ matrix + biases)
        return sums[:, 0]

    model = MLPRegressor(**SMALL, activation="tanh", dropout=[0.1, 0.2, 0.3], standardize=True)
    before = model.fit(RAW, RAW[:, 1]).predict(RAW)
    np.testing.assert_allclose(before, by_formula(RAW), rtol=1e-10)
    model.coefs_[1][0] += 1
    np.testing.assert_allclose(model.predict(RAW), by_formula(RAW), rtol=1e-10)
    assert np.abs(model.predict(RAW) - before).max() > 1
    model.coefs_[0] = model.coefs_[0].T
    with pytest.raises(ValueError, match="must keep their shapes"):
        model.predict(RAW)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.1, 2: 4}])
def test_class_weights_are_sample_weights(class_weight):
    model = MLPClassifier(**SMALL, class_weight=class_weight).fit(X, Y)
    plain = MLPClassifier(**SMALL).fit(X, Y, compute_sample_weight(class_weight, Y))
    assert_close(model.network_, plain.network_)


@pytest.mark.parametrize("class_weight", [{"1": 4}, {"0": 1, "1": 4, "2": 1, "absent": 9}])
def test_class_weights_find_text_labels_that_look_like_numbers(class_weight):
    model = MLPClassifier(**SMALL, class_weight=class_weight).fit(X, Y.astype(str))
    assert_close(model.network_, MLPClassifier(**SMALL).fit(X, Y, np.where(Y == 1, 4, 1)).network_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_batch_without_weight_makes_no_update(form, monkeypatch):
    monkeypatch.setattr("rsgcore.estimators._rows._BLOCK_VALUES", 1)
    model, plain = (MLPRegressor(**SMALL, shuffle=False) for _ in range(2))
    model.fit(form(X), Y, np.arange(64) >= 16)
    assert_close(model.network_, plain.fit(X[16:], Y[16:]).network_)


def test_a_validation_set_picks_the_epoch_and_takes_no_rows_from_training():
    held = {"X_val": -X, "y_val": Y, "sample_weight_val": np.arange(64)}
    options = SMALL | {"max_iter": 12, "n_iter_no_change": np.inf}
    model = MLPRegressor(**options, early_stopping=True).fit(X, Y, **held)
    epochs = np.argmax(model.validation_scores_) + 1
    assert epochs < model.n_iter_
    plain = MLPRegressor(**options | {"max_iter": epochs}).fit(X, Y)
    assert bits(model.network_) == bits(plain.network_)
    assert model.best_validation_score_ == pytest.approx(plain.score(*held.values()))
    with pytest.raises(ValueError, match=r"X_val .* 3 features"):
        model.fit(X, Y, X_val=X[:, :3], y_val=Y)


def in_a_plane(rows, seed):
    return np.random.default_rng(seed).normal(size=(rows, 2)) @ np.eye(2, 8)


PRETRAINED = MLPClassifier(
    (2, 2), "identity", pretrain=40, max_iter=1, learning_rate_init=0.02, alpha=1, random_state=0
)


def share_of_weight(model, inputs):
    squares = np.square(model.coefs_[0])
    return squares[inputs].sum() / squares.sum()


def test_pretraining_happens_inside_cross_validation():
    x = in_a_plane(600, 0)
    for pretrain in (40, False):
        model = clone(PRETRAINED).set_params(pretrain=pretrain)
        folds = cross_validate(model, x, x[:, 0] > 0, cv=2, return_estimator=True)["estimator"]
        assert [share_of_weight(each, [0, 1]) > 0.9 for each in folds] == [bool(pretrain)] * 2


def test_pretraining_learns_from_unlabelled_rows_dense_or_sparse():
    x, y, others = in_a_plane(4, 0) / 100, [0, 1, 0, 1], in_a_plane(400, 1)[:, ::-1]
    dense, thin = (
        clone(PRETRAINED).fit(form(x), y, [1, 2, 0, 1], X_unlabeled=form(others))
        for form in (np.asarray, sparse.csr_matrix)
    )
    assert share_of_weight(dense, [6, 7]) > 0.9
    assert bits(dense.network_) == bits(thin.network_)


def test_the_network_is_saved_with_its_labels_and_scaling():
    model = MLPClassifier(**SMALL, standardize=True).fit(RAW, np.array(["a", "b", "c"])[Y])
    net = rsg.load(model.network_.to_bytes())
    assert net.metadata["labels"] == ["a", "b", "c"]
    np.testing.assert_array_equal(net.predict(RAW), model.predict_proba(RAW))


@pytest.mark.parametrize(("y", "multilabel"), [(X[:, :2] > 0, True), (Y, None), (Y > 0, None)])
def test_the_network_says_when_a_row_can_have_several_labels(y, multilabel):
    net = rsg.load(MLPClassifier(**SMALL).fit(X, y).network_.to_bytes())
    assert net.metadata.get("multilabel") is multilabel


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_the_network_knows_the_range_of_all_the_rows_that_counted(solver, form, monkeypatch):
    monkeypatch.setattr("rsgcore.estimators._rows._BLOCK_VALUES", 64)
    model = MLPRegressor(**SMALL, solver=solver, warm_start=True)
    net = model.fit(form(X[:20]), Y[:20]).fit(form(X[20:]), Y[20:], X[20:, 0] < 1).network_
    counted = np.vstack([X[:20], X[20:][X[20:, 0] < 1]])
    np.testing.assert_array_equal([net.x_lowest, net.x_highest], [counted.min(0), counted.max(0)])


def test_a_poisson_network_exports_and_refuses_negative_counts():
    model = MLPRegressor("poisson", **SMALL, standardize=True).fit(RAW, Y)
    np.testing.assert_allclose(
        rsg.Network.from_sklearn(model).predict(RAW)[:, 0], model.predict(RAW)
    )
    np.testing.assert_allclose(
        model.network_.jacobian(RAW), rsg.reference.jacobian(model.network_, RAW)
    )
    with pytest.raises(ValueError, match=r"y has -1\.0 at row"):
        model.fit(sparse.csr_matrix(X), Y - 1)
    with pytest.raises(ValueError, match=r"y has -1 at row .* Poisson"):
        model.network_.evaluate(X, Y - 1)
    with pytest.raises(ValueError, match="overflowed"):
        model.network_.replace(biases=[np.zeros(6), np.zeros(5), [800]]).predict(RAW)


def test_a_linear_autoencoder_without_noise_finds_the_principal_components():
    x = X * [3, 2, 0.5, 0.2] + 1
    model = DenoisingAutoencoder(2, "identity", dropout=0, learning_rate_init=0.03, tol=0)
    model.set_params(max_iter=400, n_iter_no_change=400, random_state=0).fit(x)
    pca = PCA(2).fit(x)
    expected = pca.inverse_transform(pca.transform(x))
    np.testing.assert_allclose(model.inverse_transform(model.transform(x)), expected, atol=0.02)
    assert model.score(x) == pytest.approx(-np.square(x - expected).mean(), rel=1e-3)
    assert model.loss_ == pytest.approx(-model.score(x) * 4 / 2, rel=1e-3)


def test_the_autoencoder_works_in_the_users_units_and_names_its_columns():
    model = DenoisingAutoencoder(3, "logistic", standardize=True, early_stopping=True, max_iter=5)
    model.set_params(random_state=0)
    net, codes = model.fit(RAW, X_val=RAW[:9]).network_, model.transform(RAW)
    scaled = 0.7 * StandardScaler().fit_transform(RAW)
    np.testing.assert_allclose(codes, special.expit(scaled @ model.components_.T + net.biases[0]))
    np.testing.assert_allclose(model.inverse_transform(codes), net.reconstruct(RAW))
    assert model.best_validation_score_ == pytest.approx(model.score(RAW[:9]))
    assert list(model.get_feature_names_out()) == [f"denoisingautoencoder{i}" for i in range(3)]
    with pytest.raises(ValueError, match=r"X in \[0, 1\]"):
        DenoisingAutoencoder(output="logistic").fit(RAW)
