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
    cause = "no place for clamp" if method == "forward" else "Own has its own __call__"
    with pytest.raises(ValueError, match=cause):
        rsg.Network.from_torch(torch.nn.Sequential(own) if nested else own)


@pytest.fixture
def written(torch):
    """A module with a given `forward`, whose batch normalization has seen some rows."""
    nn = torch.nn

    class Own(nn.Module):
        def __init__(self, function):
            super().__init__()
            self.function, self.a, self.b = (
                function,
                nn.Linear(4, 4),
                type("B", (nn.Linear,), {})(4, 3),
            )
            self.norms = nn.ModuleList([nn.BatchNorm1d(4), nn.BatchNorm1d(4, affine=False)])
            self.parts = nn.ModuleDict({"drop": nn.Dropout(0.25), "relu": nn.ReLU(inplace=True)})
            self.matrix = nn.Parameter(torch.randn(4, 4))
            self.register_buffer("mean", torch.randn(4))
            self.spread = torch.rand(4) + 0.5
            nn.init.normal_(self.norms[0].weight), nn.init.normal_(self.norms[0].bias)
            for norm in self.norms:
                norm(3 * torch.randn(20, 4) + 5)

        def forward(self, x, unused=None):
            assert unused is None
            self.last = self.function(self, x, torch, nn.functional)
            return self.last

    return Own


def _in_place(m, x, t, f):
    m.parts["relu"](h := m.a(x))
    return m.b(h)


FORWARDS = {
    "view": lambda m, x, t, f: m.b(f.relu(m.a(x.float().view(x.size(0), -1)))).softmax(dim=1),
    "methods": lambda m, x, t, f: t.sigmoid(m.b(m.a(t.flatten(x, 1)).tanh())).squeeze(-1),
    "dropout": lambda m, x, t, f: m.b(f.dropout(f.gelu(m.a(x)), 0.2, m.training)),
    "norm_before": lambda m, x, t, f: m.b(m.parts["drop"](f.elu(m.norms[0](m.a(x))))),
    "norm_after": lambda m, x, t, f: m.b(m.parts["drop"](m.norms[0](f.silu(m.a(x))))),
    "norm_first": lambda m, x, t, f: m.b(f.softplus(m.a(m.norms[0](x)))),
    "norm_last": lambda m, x, t, f: m.norms[1](m.a(x)),
    "scaled": lambda m, x, t, f: 3 * m.b(f.leaky_relu(m.a((x - m.mean) / (m.spread + 1)))) + 7,
    "negated": lambda m, x, t, f: 1 - m.b(t.tanh(2 * m.a(x))),
    "by_hand": lambda m, x, t, f: m.b((h := x @ m.matrix.t() + m.mean) * t.sigmoid(h)).exp(),
    "in_place": _in_place,
}


@pytest.mark.parametrize("name", FORWARDS)
def test_a_module_as_people_write_it_is_imported(name, written, torch):
    module, x = written(FORWARDS[name]), np.float32(X)
    net = rsg.Network.from_torch(module)
    assert module.training
    assert not hasattr(module, "last")
    assert net.dtype == "float32"
    assert net.keep[-1] == {"dropout": 0.8, "norm_before": 0.75, "norm_after": 0.75}.get(name, 1)
    assert_close(np.float32(net.predict(x)), module.eval()(torch.tensor(x)).detach().numpy())


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (lambda m, x, t, f: m.b(x + f.relu(m.a(x))), "add.x, x., which joins two branches"),
        (lambda m, x, t, f: m.b(t.sin(m.a(x))), r"no place for sin\(x\)"),
        (lambda m, x, t, f: f.log_softmax(m.b(x), 1), "no place for log_softmax"),
        (lambda m, x, t, f: m.b(f.leaky_relu(m.a(x), 0.2)), "negative_slope=0.2"),
        (lambda m, x, t, f: m.b(f.gelu(m.a(x), approximate="tanh")), "approximate='tanh'"),
        (lambda m, x, t, f: m.b(f.dropout(m.a(x))), "no place for dropout.*training=True"),
        (lambda m, x, t, f: m.b(x - x.mean(0)), "no place for mean"),
        (lambda m, x, t, f: m.b(x)[:, :2], "no place for getitem"),
        (lambda m, x, t, f: m.b(x).softmax(0), "over each row"),
        (lambda m, x, t, f: 2 * m.b(x).sigmoid(), "after its last activation"),
        (lambda m, x, t, f: m.a(x).view(-1, 2).softmax(1), "something other"),
        (lambda m, x, t, f: m.b(x).to(t.int32), "something other"),
        (lambda m, x, t, f: [y := m.b(x), y.clamp_(max=1e9)][0], "no place for clamp"),
        (lambda m, x, t, f: m.b(x if x.sum() > 0 else -x), "cannot trace Own: .*control flow"),
        (lambda m, x, t, f: (m.a(x), m.b(x)), "must return one tensor"),
    ],
)
def test_what_a_network_cannot_be_is_refused_by_name(forward, cause, written):
    with pytest.raises(ValueError, match=cause):
        rsg.Network.from_torch(written(forward))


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
