"""An embedding against its definition and finite differences, and wherever a network goes."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import rsgcore as rsg
from support import assert_close, bits, embedded, parameters, trained, with_parameters

FIXTURES = Path(__file__).parents[2] / "fixtures" / "embedding"
STEP = 1e-6


def defined(net, x):
    """The prediction of a network with one layer, as the manual has it."""
    embedding, (rises, gains) = net.embedding, net.embedding_weights

    def standard(values, c):
        return ((np.log(values) if c in net.log_x else values) - net.x_shift[c]) / net.x_scale[c]

    inputs, functions = [standard(x[:, c], c) for c in range(x.shape[1])], []
    for c, knots, own in zip(embedding.columns, embedding.knots, rises, strict=True):
        for steps in own[: len(knots) - 1].T:
            values = np.cumsum([0, *steps])
            functions.append(np.interp(inputs[c], standard(knots, c), values - values.mean()))
        inputs[c] = inputs[c] / np.sqrt(1 + (inputs[c] / (embedding.clip or np.inf)) ** 2)
    sums = np.column_stack(inputs + functions) * gains @ net.weights[0].T + net.biases[0]
    return sums * net.y_scale + net.y_shift


def test_knots_are_quantiles_and_equal_ones_merge():
    x = np.column_stack([np.arange(101.0)[::-1], np.arange(101) > 80, np.full(101, 7)])
    embedding = rsg.Embedding(x, bins=4)
    assert [own.tolist() for own in embedding.knots] == [[0, 25, 50, 75, 100], [0, 1], [7]]
    net = rsg.Network([3, 5, 1], embedding=embedding)
    assert (net.widths, net.weights[0].shape) == ((3, 5, 1), (5, 15))
    assert [each.shape for each in net.embedding_weights] == [(3, 4, 4), (15,)]


@pytest.mark.parametrize("clip", [None, 1.5])
@pytest.mark.parametrize(("inputs", "size"), [(2, 1), (7, 4), (17, 5), (34, 9)])
def test_it_is_its_definition(inputs, size, clip):
    net, x, _ = embedded([inputs, 3], size=size, clip=clip, columns=range(inputs)[::-1])
    assert_close(net.predict(x), defined(net, x))
    assert_close(net.replace(dtype="float32").predict(x), defined(net, x), computed_in="float32")


def test_a_clip_holds_at_any_distance():
    net, x, _ = embedded([3, 4, 1], 2, dtype="float32")
    x[:], x[:, 2] = x[0], [1e12, 1e38]
    assert net.predict(x)[0] == net.predict(x)[1]


@pytest.mark.parametrize(("widths", "rows"), [([4, 2], 9), ([4, 7, 5, 2], 9), ([4, 7, 6], 2)])
@pytest.mark.parametrize("output", ["linear", "softmax"])
def test_derivatives_are_finite_differences(widths, rows, output):
    net, x, u = embedded(widths, rows, output=output, columns=[3, 0, 1])
    x[:, 0] += 0.3  # off its knots

    def differences(f):
        return np.stack([(f(x + h) - f(x - h)) / (2 * STEP) for h in STEP * np.eye(4)], axis=-1)

    slopes = differences(net.predict)
    np.testing.assert_allclose(net.jacobian(x), slopes, atol=1e-8)
    np.testing.assert_allclose(net.hessian(x), differences(net.jacobian), atol=1e-7)
    np.testing.assert_allclose(net.jvp(x, x), np.einsum("roi,ri->ro", slopes, x), atol=1e-7)
    gradient, centre = net.backward(x, u), parameters(net)
    for found in (net.vjp(x, u), gradient.inputs):
        np.testing.assert_allclose(found, np.einsum("ro,roi->ri", u, slopes), atol=1e-8)
    move = np.random.default_rng(0).normal(size=len(centre))
    ahead, behind = (with_parameters(net, centre + s * move).predict(x) for s in (STEP, -STEP))
    assert parameters(gradient) @ move == pytest.approx((u * (ahead - behind)).sum() / (2 * STEP))


def test_the_twins_agree_on_the_knots_too():
    net, x, y = embedded([4, 7, 2], 9)
    assert_close(net.jacobian(x), rsg.reference.jacobian(net, x))
    assert_close(net.hessian(x), rsg.reference.hessian(net, x))
    assert_close(parameters(net.backward(x, y)), parameters(rsg.reference.backward(net, x, y)))
    ours, theirs = (own.projected_gradient(net, x, y) for own in (rsg.diagnostics, rsg.reference))
    assert ours.norm2 == pytest.approx(parameters(theirs) @ parameters(theirs))
    ours, theirs = (
        own.smoothness(net, x, y, iterations=2) for own in (rsg.diagnostics, rsg.reference)
    )
    assert ours == pytest.approx(theirs, 1e-4)


def test_it_learns_a_zigzag_that_the_same_layers_cannot():
    x = np.random.default_rng(0).uniform(0, 1, (600, 1))
    y = np.sin(40 * x)

    def loss(embedding):
        net = rsg.Network(
            [1, 8, 1], activation="tanh", output="linear", embedding=embedding, seed=0
        )
        run = rsg.train(net.standardized(x, y), x, y, iterations=600, optimizer="adam", seed=0)
        return run.network.evaluate(x, y)

    assert loss(rsg.Embedding(x)) < 0.1 * loss(None)


def test_threads_and_neighbours_change_no_bit():
    net, x, y = embedded([30, 200, 2], 600, dtype="float32")
    ends = [
        trained(net, rsg.Dataset(x, y), batch_size=500, threads=n, learning_rate=0.01)
        for n in (1, 3)
    ]
    assert bits(ends[0]) == bits(ends[1])
    assert ends[0].predict(x)[301].tobytes() == ends[0].predict(x[301:302]).tobytes()


def test_a_constant_input_stays_without_effect():
    x = np.random.default_rng(0).normal(size=(30, 2))
    net = rsg.Network([2, 4, 1], output="linear", embedding=rsg.Embedding(x), seed=0)
    flat = x * [1, 0]
    net = trained(net.standardized(flat), rsg.Dataset(flat, x[:, 0]), optimizer="adam")
    assert net.predict(x).tobytes() == net.predict(flat).tobytes()


def test_files_pickles_and_replace_keep_it():
    net, x, y = embedded([3, 5, 2], rate_factors={"gains": 6}, decay_factors={"rises": 0})
    for copy in (rsg.load(net.to_bytes()), pickle.loads(pickle.dumps(net)), net.replace()):
        assert (copy.embedding, repr(copy)) == (net.embedding, repr(net))
        assert copy.to_bytes() == net.to_bytes()
    assert pickle.loads(pickle.dumps(net.embedding)) == net.embedding
    plain = net.replace(
        embedding=None,
        weights=[net.weights[0][:, :3], net.weights[1]],
        rate_factors=None,
        decay_factors=None,
    )
    assert plain.embedding_weights == ()
    trainer, data = rsg.Trainer(net, learning_rate=0.01, optimizer="adam"), rsg.Dataset(x, y)
    trainer.run(data, 3)
    loaded = rsg.load(trainer.to_bytes())
    for each in (trainer, loaded):
        each.run(data, 3)
    assert bits(loaded.network) == bits(trainer.network)


@pytest.mark.parametrize("name", ["network.safetensors", "network.pickle"])
def test_frozen_files_open(name):
    saved, expected = (
        (FIXTURES / name).read_bytes(),
        json.loads((FIXTURES / "expected.json").read_text()),
    )
    net = pickle.loads(saved) if name.endswith("pickle") else rsg.load(saved)
    np.testing.assert_allclose(net.predict(expected["x"]), expected["y"], rtol=1e-12)
    assert (net.rate_factors, net.decay_factors) == ({"gains": 6}, {"rises": 0})


def test_a_checkpoint_knows_its_embedding(tmp_path):
    net, x, y = embedded([3, 5, 2])
    options = {"iterations": 5, "learning_rate": 0.01, "seed": 0, "checkpoint": tmp_path / "run"}
    assert bits(rsg.train(net, x, y, **options).network) == bits(
        rsg.train(net, x, y, **options).network
    )
    changes = [
        {"embedding": rsg.Embedding(x, bins=5, clip=1.5)},
        {"embedding_weights": [2 * each for each in net.embedding_weights]},
        {"rate_factors": {"gains": 2}},
    ]
    for change in changes:
        with pytest.raises(ValueError, match="network"):
            rsg.train(net.replace(**change), x, y, **options)


@pytest.mark.parametrize("clip", [None, 1.5])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_onnx_predicts_the_same(tmp_path, dtype, clip):
    runtime = pytest.importorskip("onnxruntime")
    net, x, _ = embedded([4, 5, 2], dtype=dtype, clip=clip, columns=[3, 0, 1], activation="relu")
    bare = net.replace(x_shift=None, x_scale=None)
    for model in (net, bare, rsg.Ensemble([net, bare])):
        model.to_onnx(tmp_path / "model.onnx")
        session = runtime.InferenceSession(tmp_path / "model.onnx")
        rows = x.astype(dtype if model is bare else "float64")
        assert_close(session.run(["y"], {"x": rows})[0], model.predict(rows), computed_in=dtype)


NET, X, Y = embedded([3, 5, 2])
PLAIN = rsg.Network([3, 2], embedding=NET.embedding, seed=0)
SLOPES = rsg.Dataset(X, Y, jacobian=np.zeros((len(X), 2, 3)))


@pytest.mark.parametrize(
    "call",
    [
        lambda: rsg.train(NET, SLOPES, iterations=1),
        lambda: NET.evaluate(SLOPES),
        lambda: rsg.solve(NET, X, Y),
        lambda: rsg.Trainer(NET, learning_rate=0.1, jacobian_penalty=0.1),
        lambda: rsg.pretrain(NET, X, iterations=1),
        lambda: rsg.reference.pretrain(NET, X, iterations=1, learning_rate=0.1),
        lambda: NET.gradient(X, Y, [np.ones(15, bool), np.ones(5, bool)]),
        lambda: NET.replace(keep=0.9),
        lambda: rsg.bounds.capacity(PLAIN, X),
        PLAIN.to_torch,
    ],
)
def test_what_cannot_take_it_says_so(call):
    with pytest.raises(ValueError, match="an embedding"):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rsg.Embedding([[1, 2], [3, np.nan]]), "x has nan at row 1, column 1"),
        (lambda: rsg.Embedding(X[:0]), "x has no rows"),
        (lambda: rsg.Embedding(X, bins=0), "bins must be from 1"),
        (lambda: rsg.Embedding(X, size=10**9), "size must be from 1"),
        (lambda: rsg.Embedding(X, columns=[3]), "columns must be different numbers from 0 to 2"),
        (lambda: rsg.Embedding(X, columns=[1, 1]), "columns must be different"),
        (lambda: rsg.Embedding(X, columns=[]), "at least one column"),
        (lambda: rsg.Embedding(X, clip=0), "clip must be from"),
        (lambda: rsg.Network([2, 1], embedding=NET.embedding), "column 2, but the network has 2"),
        (lambda: rsg.Network([3, 1], embedding=X), "embedding must be an rsgcore.Embedding"),
        (lambda: NET.replace(embedding=rsg.Embedding(-X, bins=5)), "which has no logarithm"),
        (lambda: NET.replace(embedding=rsg.Embedding(X, bins=6)), r"needs \(3, 6, 4\)"),
        (lambda: NET.replace(embedding_weights=[]), "needs 2 arrays"),
        (lambda: rsg.Network([3, 1], rate_factors={"gains": 2}), "no such tensor"),
        (lambda: rsg.Network([3, 1], rate_factors={"biases": 0}), "a factor must be from"),
        (lambda: rsg.Network([3, 1], decay_factors={"biases.0": 1}), "biases never decay"),
        (lambda: rsg.Network([3, 1], rate_factors=[1]), "rate_factors must be a mapping"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
