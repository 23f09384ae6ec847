"""The estimators with `device="cuda"`, beside the CPU's."""

import pickle

import numpy as np
import pytest

from support import parameters

pytest.importorskip("sklearn", "1.6")
estimators = pytest.importorskip("rsgcore.estimators")
sparse = pytest.importorskip("scipy.sparse")

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(22, 3))
Y, WEIGHT = X.argmax(axis=1), np.arange(22) % 3
# Without alpha, because a GPU's reported penalty is approximate.
SMALL = {"batch_size": 8, "max_iter": 2, "alpha": 0, "learning_rate_init": 0.05, "random_state": 0}


def assert_close(model, twin):
    np.testing.assert_allclose(parameters(model.network_), parameters(twin.network_), atol=1e-9)
    assert model.loss_ == pytest.approx(twin.loss_, rel=1e-9)


@pytest.mark.parametrize(
    ("kind", "form", "options"),
    [
        ("MLPClassifier", np.asarray, {"dropout": 0.3, "pretrain": 1, "standardize": True}),
        ("MLPClassifier", np.asarray, {"solver": "lbfgs", "alpha": 0.1}),
        ("MLPRegressor", np.asarray, {"early_stopping": True, "validation_fraction": 0.3}),
        ("MLPRegressor", sparse.csr_matrix, {"solver": "lbfgs", "box": 0.5}),
        ("MLPRegressor", sparse.csr_matrix, {"loss": "poisson", "solver": "sgd"}),
    ],
)
def test_a_fit_is_the_cpus_up_to_rounding(gpu, kind, form, options):
    options = SMALL | options | {"hidden_layer_sizes": 4, "learning_rate": "invscaling"}
    made = (getattr(estimators, kind)(**options, device=each) for each in (gpu, "cpu"))
    assert_close(*(model.fit(form(X), Y, WEIGHT) for model in made))


def test_a_fit_goes_on_from_its_pickle_on_either_device(gpu):
    model, twin = (estimators.DenoisingAutoencoder(2, **SMALL) for _ in range(2))
    for device in (gpu, "cpu", gpu):
        model = pickle.loads(pickle.dumps(model)).set_params(device=device).partial_fit(X)
        assert model._paused.options.device == device
        assert_close(model, twin.partial_fit(X))
