"""An imported network is the model that it came from, or the import is refused."""

import pickle

import numpy as np
import pytest
from sklearn import neural_network

import rsgcore as rsg
from rsgcore import estimators
from support import assert_close

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(30, 4))
SMALL = {"hidden_layer_sizes": (5,), "max_iter": 3, "random_state": 0}


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch", reason="needs PyTorch: see requirements/peers.txt")
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield torch


@pytest.fixture
def model(torch):
    nn = torch.nn
    return nn.Sequential(nn.Linear(4, 4), nn.Sequential(nn.Tanh(), nn.Dropout()), nn.Linear(4, 4))


@pytest.mark.parametrize("part", ["", "0", "1", "1.0", "1.1"])
def test_a_forward_that_was_replaced_on_an_instance_is_refused(part, model):
    model.get_submodule(part).forward = lambda x: 2 * x
    with pytest.raises(ValueError, match="has its own forward"):
        rsg.Network.from_torch(model)


@pytest.mark.parametrize("method", ["forward", "__call__"])
@pytest.mark.parametrize("nested", [False, True])
def test_a_sequential_with_its_own_way_to_run_is_refused(nested, method, model, torch):
    def clipped(self, x):
        return torch.nn.Sequential.forward(self, x).clamp(max=1e9)

    own = type("Own", (torch.nn.Sequential,), {method: clipped})(*model)
    with pytest.raises(ValueError, match=f"Own has its own {method}"):
        rsg.Network.from_torch(torch.nn.Sequential(own) if nested else own)


def test_a_subclass_of_a_layer_is_refused(model, torch):
    model[0] = type("Own", (torch.nn.Linear,), {})(4, 4)
    with pytest.raises(ValueError, match="no place for Own"):
        rsg.Network.from_torch(model)


def test_a_global_hook_or_a_patched_class_shows_on_a_few_rows(model, torch, monkeypatch):
    register = torch.nn.modules.module.register_module_forward_hook
    with register(lambda _, x, y: 1.001 * y), pytest.raises(ValueError, match="something other"):
        rsg.Network.from_torch(model)
    monkeypatch.setattr(torch.nn.Tanh, "forward", lambda _, x: x.clamp(-1, 1))
    with pytest.raises(ValueError, match="something other"):
        rsg.Network.from_torch(model)
    assert all(module.training for module in model.modules())


@pytest.mark.parametrize("tie", ["module", "weight", "transposed", "bias"])
def test_tied_layers_are_refused(tie, model, torch):
    if tie == "module":
        model[2] = model[0]
    elif tie == "transposed":
        model[2].weight = torch.nn.Parameter(model[0].weight.T)
    else:
        setattr(model[2], tie, getattr(model[0], tie))
    with pytest.raises(ValueError, match="layers 0 and 1 are tied"):
        rsg.Network.from_torch(model)


def test_what_only_looks_shared_or_changed_is_imported(model, torch):
    nn = torch.nn
    own = type("Own", (nn.Sequential,), {})(nn.Flatten(1, 3), *model, model[1], nn.Linear(4, 2))
    vector = nn.utils.parameters_to_vector(own.parameters())
    nn.utils.vector_to_parameters(vector, own.parameters())  # views of one array
    x = X.astype(np.float32)
    predicted = rsg.Network.from_torch(own).predict(x)
    assert_close(predicted, own.eval()(torch.tensor(x).reshape(30, 1, 2, 2)).detach().numpy())


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_an_import_leaves_the_module_and_the_generator_alone(dtype, model, torch):
    model.to(getattr(torch, dtype))[0].eval()
    state, weight = torch.get_rng_state(), model[0].weight
    net = rsg.Network.from_torch(model)
    assert net.dtype == ("float64" if dtype == "float64" else "float32")
    assert [module.training for module in model] == [False, True, True]
    assert model[0].weight is weight
    assert torch.equal(state, torch.get_rng_state())


def test_an_estimator_with_its_own_predict_is_refused():
    class OfLogarithms(neural_network.MLPRegressor):
        def predict(self, x):
            return np.exp(super().predict(x))

    with pytest.raises(ValueError, match="mlp computes something other"):
        rsg.Network.from_sklearn(OfLogarithms(**SMALL).fit(X, X[:, 0]))


def test_a_pickle_remembers_that_a_network_was_imported():
    net = rsg.Network.from_sklearn(neural_network.MLPRegressor(**SMALL).fit(X, X[:, 0]))
    with pytest.raises(ValueError, match="has been trained"):
        pickle.loads(pickle.dumps(net)).standardized(X)


def test_our_own_estimator_is_imported_as_it_predicts():
    model = estimators.MLPRegressor(**SMALL).fit(X, X[:, :2]).set_params(activation="tanh")
    assert_close(rsg.Network.from_sklearn(model).predict(X), model.predict(X))


def test_a_multi_label_classifier_on_named_columns_keeps_both_facts():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=list("abcd"))
    net = rsg.Network.from_sklearn(neural_network.MLPClassifier(**SMALL).fit(frame, X[:, :2] > 0))
    assert dict(net.metadata) == {"multilabel": True, "labels": [0, 1], "columns": list("abcd")}
