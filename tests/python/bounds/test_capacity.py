import itertools
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore import bounds
from support import ACTIVATIONS, examples, network

FORMULAS = json.loads((Path(__file__).parents[2] / "fixtures/formulas.json").read_text("utf-8"))
CASES = [case for case in FORMULAS if case["formula"].startswith("vc")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"])
def test_each_theorem_gives_its_worked_value(case):
    inputs = dict(case["inputs"])
    if case["formula"] == "vc4_resnet":
        inputs["stem"] = bounds.Convolution(**inputs["stem"])
        inputs["blocks"] = [bounds.Convolution(**block) for block in inputs["blocks"]]
        bound = bounds.resnet_radius_margin(**inputs)
    else:
        bound = bounds.radius_margin(**inputs, printed=case["formula"] == "vc5_robust")
    assert bound.value == pytest.approx(case["value"], rel=1e-12)
    assert bound.status == "published"
    assert pickle.loads(pickle.dumps(bound)) == bound


def test_huge_and_tiny_capacities_keep_their_logarithms():
    block = bounds.Convolution(max_norm=10, filters=100, filter_size=10)
    bound = bounds.resnet_radius_margin(
        1, stem=block, blocks=[block] * 4, units_per_block=50, hidden_widths=[], max_norms=[1]
    )
    assert (bound.value, bound.log10) == (math.inf, pytest.approx(5 + 4 * 50 * 3 * 5))
    assert bounds.radius_margin(1e308, [], [1], noise=1e308).log10 == pytest.approx(616.60206)
    assert bounds.radius_margin(1, [1] * 99, [1e-5] * 100).log10 == pytest.approx(-1000)
    assert bounds.radius_margin(1, [3], [0, 1]).value == 0


def test_noise_shatters_more_points_than_theorem_5_allows_as_printed():
    x = np.eye(4)  # noise of length 1 doubles each row
    start = rsg.Network([4, 1, 1], activation="linear", output="linear", bias=False)
    for labels in itertools.product([-1, 1], repeat=4):
        net = start.replace(weights=[[np.divide(labels, 2)], [[1]]])
        assert (net.predict(2 * x).ravel() * labels >= 1).all()
        assert bounds.capacity(net, x, noise=1, printed=True).value == pytest.approx(2)
        assert bounds.capacity(net, x, noise=1).value == pytest.approx(4)


def test_a_capacity_under_noise_rules_out_noise_that_tells_the_label():
    net = rsg.Network([1, 1], output="linear", bias=False).replace(weights=[[[1]]])
    x = np.zeros((4, 1))
    for labels in itertools.product([-1, 1], repeat=4):
        assert (net.predict(x + np.c_[list(labels)]).ravel() * labels >= 1).all()
    bound = bounds.capacity(net, x, noise=1)
    assert bound.value == 1
    assert any("before the labels" in each for each in bound.assumptions)


def test_only_a_linear_classifier_has_a_proved_capacity():
    assert bounds.radius_margin(1, [], [2], noise=1).status == "proved"
    assert bounds.radius_margin(1, [], [2], noise=1, printed=True).status == "published"


@pytest.mark.parametrize(("mask_per", "theorem"), [("batch", "2"), ("weight", "3")])
def test_a_network_gives_the_capacity_of_its_own_numbers(mask_per, theorem):
    keep = [0.9, 0.5, 0.7]
    net = network([5, 4, 3, 1], activation="tanh", bias=False, keep=keep, mask_per=mask_per)
    x = examples(net, 20)[0].astype(float) * [1, 2, 3, 4, 5] + 7
    norms = [np.linalg.norm(w.astype(float), axis=1).max() for w in net.weights]
    radius = np.linalg.norm((x - x.mean(axis=0)) / x.std(axis=0), axis=1).max()
    expected = bounds.radius_margin(radius, [4, 3], norms, keep=keep, noise=2 / x.std(axis=0).min())
    bound = bounds.capacity(net.standardized(x), x, noise=2)
    assert bound.value == pytest.approx(expected.value, rel=1e-12)
    assert bound.source.startswith(f"RM Theorem {theorem} and")


def test_a_bias_is_a_weight_on_an_input_that_is_never_dropped():
    net = rsg.Network([1, 2, 3], activation="relu", keep=0.5).replace(
        weights=[[[3], [1]], [[1, 0], [0, 0], [-1, 0]]], biases=[[4, 0], [0, 0, 1]]
    )
    hidden = 2 * 25 * (0.5 * 2**2 + 1)
    assert bounds.capacity(net, [[1], [-2]]).value == pytest.approx(5 * (0.5 * hidden + 1))


def test_capacity_refuses_sigmoid_units_and_regression():
    x, y = np.eye(3), np.arange(3.0)
    with pytest.raises(bounds.AssumptionError, match="through the origin"):
        bounds.capacity(rsg.Network([3, 2, 1]), x)
    with pytest.raises(bounds.AssumptionError, match="a classifier"):
        bounds.capacity(rsg.Network([3, 1], output="linear").standardized(x, y), x)


def classes(net, x):
    scores = net.predict(x)
    return scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)


def problem(seed):
    """Columns of very different scales, dropout, and from no hidden layer to two."""
    rng = np.random.default_rng(seed)
    widths = [3, *rng.integers(1, 5, seed % 3), [1, 3][seed % 2]]
    keep = rng.uniform(0.4, 1, len(widths) - 1)
    options = {"activation": ACTIVATIONS[seed % len(ACTIVATIONS)], "keep": keep, "seed": seed}
    net = network(widths, output="linear", loss="hinge", dtype="float64", **options)
    x = rng.normal(size=(12, 3)) * [0.1, 1, 5] + 2
    return net.standardized(x), x, rng


def searched(net, x, radii, rng):
    """Points at these distances: random ones, and ascents of each class's lead over another."""
    outputs = net.widths[-1]
    ways = np.eye(outputs)
    ways = [a - b for a, b in itertools.permutations(ways, 2)] or [ways[0], -ways[0]]
    for way in ways:
        step = rng.normal(size=x.shape)
        for _ in range(6):
            step *= (radii / np.linalg.norm(step, axis=1))[:, None]
            yield x + step
            step = way @ net.jacobian(x + step) + 1e-12 * rng.normal(size=x.shape)


@pytest.mark.parametrize("seed", range(30))
def test_no_search_finds_another_class_inside_a_certified_radius(seed):
    net, x, rng = problem(seed)
    radii = bounds.certified_radius(net, x)
    assert ((radii > 0) & np.isfinite(radii)).all()
    for moved in searched(net, x, radii * (1 - 1e-9), rng):
        assert (classes(net, moved) == classes(net, x)).all()
    if len(net.widths) == 2:  # then the radius is the exact distance
        beyond = [classes(net, moved) for moved in searched(net, x, radii * (1 + 1e-6), rng)]
        assert (beyond != classes(net, x)).any(axis=0).all()


@pytest.mark.parametrize(("activation", "slope"), [("sigmoid", 0.25), ("tanh", 1), ("relu", 1)])
def test_the_radius_is_the_margin_over_the_spectral_norms(activation, slope):
    net = network([4, 5, 3, 1], activation=activation, keep=[0.9, 0.6, 0.5], dtype="float64")
    x, _ = examples(net, 9)
    top = 0.5 * net.weights[2][0]
    margins = abs(net.transform(x) @ top + net.biases[2]) / np.linalg.norm(top)
    first, second = (np.linalg.svd(w, compute_uv=False)[0] for w in net.weights[:2])
    np.testing.assert_allclose(bounds.output_margins(net, x), margins, rtol=1e-12)
    stretch = slope**2 * 0.9 * first * 0.6 * second
    np.testing.assert_allclose(bounds.certified_radius(net, x), margins / stretch, rtol=1e-12)


def test_a_constant_class_has_an_infinite_radius_and_a_tie_has_none():
    net = rsg.Network([2, 2, 2], activation="linear", output="softmax", box=1.0)
    eye, x = np.eye(2), [[1, 1], [1, 0]]
    for weights, expected in [
        ([0 * eye, eye], [np.inf, np.inf]),
        ([eye, np.ones((2, 2))], [np.inf, np.inf]),
        ([eye, eye], [0, 0.5**0.5]),
    ]:
        radii = bounds.certified_radius(net.replace(weights=weights), x)
        np.testing.assert_allclose(radii, expected)
    assert bounds.certified_radius(net, np.empty((0, 2))).shape == (0,)


@pytest.mark.parametrize("outputs", [1, 3])
def test_margins_are_negative_where_the_class_is_wrong(outputs):
    net = network([4, 6, outputs], activation="tanh", output="linear")
    x, y = examples(net, 40)
    margins, right = bounds.output_margins(net, x, y), classes(net, x) == y
    assert 0 < right.sum() < 40
    assert ((margins > 0) == right).all()
    assert (margins[right] == bounds.output_margins(net, x)[right]).all()
    other_form = 2 * y - 1 if outputs == 1 else np.eye(3)[y]
    assert (bounds.output_margins(net, x, other_form) == margins).all()


def test_bad_classes_are_not_read_from_freed_memory(monkeypatch):
    class Spoiling(rsg.Dataset):
        def __del__(self):
            self._y.fill(7)

    monkeypatch.setattr("rsgcore.bounds._capacity.classifier.Dataset", Spoiling)
    net, y = network([4, 10], output="linear"), np.full((300, 10), 0.5)
    with pytest.raises(ValueError, match=r"y has 0\.5 at row 0, column 0"):
        bounds.output_margins(net, np.ones((300, 4)), y)


def test_the_robust_hinge_adds_the_jacobian_norm_to_the_hinge_loss():
    options = {"output": "linear", "loss": "hinge", "keep": [0.8, 0.5], "dtype": "float64"}
    net = network([4, 5, 1], activation="tanh", **options)
    x, y = examples(net, 15)
    net = net.standardized(3 * x)
    slopes = (1 - net.transform(x) ** 2)[:, :, None] * 0.8 * net.weights[0] / net.x_scale
    noise = 0.3 * np.linalg.norm(0.5 * net.weights[1]) * np.linalg.norm(slopes, axis=(1, 2)).mean()
    bound = bounds.robust_hinge(net, x, y, noise=0.3)
    assert bound.terms == pytest.approx({"hinge": net.evaluate(x, y), "noise": noise}, rel=1e-12)
    assert bound.status == "published"


@pytest.mark.parametrize("seed", range(15))
def test_no_search_finds_a_loss_above_the_certified_hinge(seed):
    net, x, rng = problem(seed)
    y = rng.integers(max(2, net.widths[-1]), size=len(x))
    bound = bounds.robust_hinge(net, x, y, noise=0.2, certified=True)
    worst = max(net.evaluate(moved, y) for moved in searched(net, x, 0.2, rng))
    assert bound.status == "proved"
    assert bound.terms["hinge"] == pytest.approx(net.evaluate(x, y))
    assert worst <= bound.value


def test_eq_9_misses_a_unit_that_noise_switches_on():
    net = rsg.Network([1, 1, 1], activation="relu", output="linear", loss="hinge")
    net = net.replace(weights=[[[1]], [[-4]]], biases=[[0], [1]])
    worst = net.evaluate([[0.75]], [1])
    assert bounds.robust_hinge(net, [[-0.25]], [1], noise=1).value < worst
    assert bounds.robust_hinge(net, [[-0.25]], [1], noise=1, certified=True).value >= worst


NET, ROWS = rsg.Network([2, 3, 2], activation="relu", seed=0), np.eye(2)
STEM = bounds.Convolution(max_norm=1, filters=2, filter_size=3, keep=0.5)
TOP = {"units_per_block": 1, "hidden_widths": [], "max_norms": [1]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.radius_margin(-1, [2], [1, 1]), "radius must be"),
        (lambda: bounds.radius_margin(1, [0], [1, 1]), r"hidden_widths\[0\]"),
        (lambda: bounds.radius_margin(1, [2], [1]), "max_norms needs 2"),
        (lambda: bounds.radius_margin(1, [2], [1, 1], keep=[0.5]), "keep must .* list of 2"),
        (lambda: bounds.radius_margin(1, [2], [1, 1], keep=0), "keep must be"),
        (lambda: bounds.radius_margin(1, [2], [1, 1], noise=math.nan), "noise must be"),
        (lambda: bounds.Convolution(max_norm=1, filters=0, filter_size=3), "filters"),
        (lambda: bounds.resnet_radius_margin(1, stem=STEM, blocks=[], **TOP), "stem has keep"),
        (lambda: bounds.resnet_radius_margin(1, stem={}, blocks=[], **TOP), "stem must be"),
        (lambda: bounds.capacity(NET, np.empty((0, 2))), "at least one row"),
        (lambda: bounds.capacity(NET, [[0, math.inf]]), "row 0, column 1"),
        (lambda: bounds.certified_radius(NET, np.eye(3)), "x has"),
        (lambda: bounds.certified_radius(rsg.Autoencoder(2, 2), ROWS), "net must be"),
        (lambda: bounds.output_margins(NET, ROWS, [0, 2]), "row 1"),
        (lambda: bounds.robust_hinge(NET, ROWS, None, noise=1), "y must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
