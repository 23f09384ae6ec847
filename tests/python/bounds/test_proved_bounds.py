import dataclasses
import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore import bounds
from rsgcore.schedules import Cosine, Power
from rsgcore.stopping import Custom, Gamma, StepWeighted, Tail, Uniform

FORMULAS = json.loads((Path(__file__).parents[2] / "fixtures/formulas.json").read_text("utf-8"))
UNIT = bounds.Constants(smoothness=1, variance=1, initial_gap=1)


def cases(*names):
    chosen = [case for case in FORMULAS if case["formula"] in names]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["formula"])


@cases("rigorous_single_layer_constants")
def test_one_layer_has_its_worked_constants(case):
    x, outputs, keep = (case["inputs"][name] for name in ("x", "outputs", "keep"))
    net = rsg.Network([3, outputs], keep=keep, mask_per="sample", bias=False, seed=0)
    constants = bounds.proved_constants(net, x, np.zeros((4, outputs)))
    found = {name: getattr(constants, name) for name in case["value"]}
    assert found == pytest.approx(case["value"], rel=1e-12)


@cases("rigorous_sgd_bound", "rigorous_projected_bound")
def test_descent_has_its_worked_values(case):
    given = dict(case["inputs"])
    run = {name: given.pop(name) for name in ("iterations", "batch_size")}
    run |= {"learning_rate": given.pop("step"), "projected": "projected" in case["formula"]}
    bound = bounds.sgd_bound(bounds.Constants(**given), **run)
    assert (bound.value, bound.status) == (pytest.approx(case["value"], rel=1e-12), "proved")


@cases("rigorous_two_phase")
def test_runs_judged_on_fresh_rows_have_their_worked_value(case):
    given = case["inputs"]
    bound = bounds.best_of_runs(
        given["expected_bound"],
        runs=given["runs"],
        delta=given["delta_runs"],
        variance=given["variance"],
        fresh_rows=given["validation_samples"],
        fresh_delta=given["delta_validation"],
    )
    assert bound.value == pytest.approx(case["value"], rel=1e-12)


def test_the_best_of_runs_is_no_surer_than_the_bound_on_one():
    assert bounds.best_of_runs(3, runs=2, delta=0.01).value == pytest.approx(30)
    one = bounds.single_layer([5, 1], iterations=9, batch_size=1, learning_rate=0.1, initial_gap=1)
    assert bounds.best_of_runs(one, runs=2, delta=0.01).status == "published"


def test_the_step_balances_the_terms_up_to_the_limit():
    run = {"iterations": 800, "batch_size": 4}
    rate = bounds.sgd_step(UNIT, **run)
    terms = bounds.sgd_bound(UNIT, learning_rate=rate, **run).terms
    assert terms["gap"] == pytest.approx(terms["noise"])
    assert bounds.sgd_step(dataclasses.replace(UNIT, smoothness=4, variance=0), **run) == 0.25


def test_bounds_of_any_size_keep_their_logarithms():
    huge = dataclasses.replace(UNIT, initial_gap=1e300)
    bound = bounds.sgd_bound(huge, iterations=10**12, batch_size=1, learning_rate=1e-300)
    assert (bound.value, bound.log10) == (math.inf, pytest.approx(588))


def chances(stopping, rates):
    """P(R = k), from the definitions."""
    count = len(rates)
    k = np.arange(1, count + 1)
    weights = {
        Uniform: lambda: k > 0,
        Tail: lambda: k > count - stopping.last,
        StepWeighted: lambda: rates * (1 - 13 * rates / 16),
        Gamma: lambda: (k * np.exp(-k / count)) ** (stopping.shape - 1),
        Custom: lambda: np.array(stopping.weights),
        type(None): lambda: k == count,
    }[type(stopping)]()
    return weights / weights.sum()


def factors(schedule, count):
    k = np.arange(1.0, count + 1)
    if isinstance(schedule, Cosine):
        rise, fall = schedule.warmup, schedule.iterations - schedule.warmup
        return np.r_[
            k[:rise] / max(rise, 1), (1 + np.cos(np.pi * (k[rise:] - rise - 1) / fall)) / 2
        ]
    return k ** -(schedule.exponent if schedule else 0)


STOPPINGS = [Uniform(), Tail(2), StepWeighted(), Gamma(3), Custom([1, 0, 5, 2]), None]
SCHEDULES = [None, Power(0.7), Cosine(6), Cosine(6, 3)]


@pytest.mark.parametrize("stopping", STOPPINGS, ids=repr)
@pytest.mark.parametrize("schedule", SCHEDULES, ids=repr)
def test_the_bound_follows_the_steps_and_the_stopping_distribution(stopping, schedule):
    rates = 0.9 * factors(schedule, 4 + (stopping is None))
    worst = (chances(stopping, rates) / (rates * (1 - rates / 2))).max()
    run = {"iterations": 4, "batch_size": 3, "learning_rate": 0.9}
    bound = bounds.sgd_bound(UNIT, stopping=stopping, schedule=schedule, **run)
    assert bound.value == pytest.approx(worst * (1 + (rates**2).sum() / 6), rel=1e-12)


def test_a_long_run_is_summed_whole():
    run = {"iterations": 300_000, "batch_size": 1, "learning_rate": 0.01}
    share = chances(Gamma(4), np.ones(300_000)).max() * 300_000
    late = bounds.sgd_bound(UNIT, stopping=Gamma(4), **run)
    assert late.value == pytest.approx(share * bounds.sgd_bound(UNIT, **run).value, rel=1e-12)


@pytest.mark.parametrize("rate", [0.05, 1.0, 1.9])
def test_the_bound_is_reached_on_a_noisy_parabola(rate):
    squares = [2.0]  # of the gradient of w^2 / 2, from a gap of 1
    for _ in range(1999):
        squares.append((1 - rate) ** 2 * squares[-1] + rate**2 / 5)
    bound = bounds.sgd_bound(UNIT, iterations=2000, batch_size=5, learning_rate=rate)
    assert np.mean(squares) <= bound.value < 1.01 * np.mean(squares)


class Exact:
    """A small layer's every row and mask, and so its objective with no sampling."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        keep, bias = rng.choice([0.3, 0.8, 1]), bool(rng.integers(2))
        self.limits = [{}, {"box": [0.7]}, {"max_norm": 0.9}][rng.integers(3)]
        mask_per = rng.choice(["sample", "weight"])
        x, y = rng.normal(1, 2, (3, 2)), rng.choice([0, 0.3, 1], 3)
        weight = np.array([1, rng.uniform(0.1, 9), 0])
        self.data = rsg.Dataset(x, y, weight)
        options = {"keep": keep, "bias": bias, "mask_per": mask_per, **self.limits}
        self.net = rsg.Network([2, 1], dtype="float64", seed=seed, **options)
        if rng.integers(2):
            self.net = self.net.standardized(x)
            x = (x - self.net.x_shift) / self.net.x_scale
        masks = np.array(list(itertools.product([0, 1], repeat=2)))
        self.x = np.array([[*(row * mask), bias] for row in x[:2] for mask in masks])
        self.y, self.share = (np.repeat(v[:2], 4) for v in (y, weight / weight[:2].mean()))
        self.chance = np.tile(np.where(masks, keep, 1 - keep).prod(axis=1), 2) / 2
        self.start = np.append(self.net.weights[0], 0)

    def slopes(self, w):
        """Of shape (points, draws, weights)."""
        p = 1 / (1 + np.exp(-w @ self.x.T))
        return (2 * self.share * (p - self.y) * p * (1 - p))[..., None] * self.x

    def projected(self, w):
        w = w.copy()
        if "box" in self.limits:
            w[..., :2] = w[..., :2].clip(-0.7, 0.7)
        if "max_norm" in self.limits:
            w[..., :2] /= np.maximum(np.linalg.norm(w[..., :2], axis=-1, keepdims=True) / 0.9, 1)
        return w

    def squared_gradients(self, rates, decay):
        """Their expectation at each step, over every path of batches of one row."""
        w, chance = self.start[None], np.ones(1)
        for rate in rates:
            slopes = self.slopes(w) + decay * w[:, None] * [1, 1, 0]
            gradient = (w - self.projected(w - rates[0] * (self.chance @ slopes))) / rates[0]
            yield chance @ (gradient**2).sum(axis=1)
            w = self.projected(w[:, None] - rate * slopes).reshape(-1, 3)
            chance = np.outer(chance, self.chance).ravel()


@pytest.mark.parametrize("seed", range(20))
def test_no_weights_exceed_the_proved_constants(seed):
    exact = Exact(seed)
    constants = bounds.proved_constants(exact.net, exact.data)
    w, step = exact.rng.normal(size=(2, 500, 3)) * [[[1]], [[1e-4]]]
    slopes = exact.slopes(w)
    mean = exact.chance @ slopes
    change = np.linalg.norm(exact.chance @ exact.slopes(w + step) - mean, axis=1)
    assert (change / np.linalg.norm(step, axis=1)).max() <= constants.smoothness
    assert (((slopes - mean[:, None]) ** 2).sum(axis=2) @ exact.chance).max() <= constants.variance
    losses = exact.share * (exact.y - 1 / (1 + np.exp(-exact.x @ exact.start))) ** 2
    assert exact.chance @ losses <= constants.initial_gap * (1 + 1e-12)
    moments = exact.x.T @ ((exact.chance * exact.share)[:, None] * exact.x)
    top = np.linalg.eigvalsh(moments)[-1]
    trace = (exact.chance * exact.share**2) @ (exact.x**2).sum(axis=1)
    assert constants.smoothness == pytest.approx((39 + 55 * 33**0.5) / 2304 * top, rel=1e-12)
    assert constants.variance == pytest.approx(64 / 729 * trace, rel=1e-12)


@pytest.mark.parametrize("seed", range(54))
def test_a_proved_bound_is_never_below_the_exact_expectation(seed):
    exact, stopping, schedule = Exact(seed), STOPPINGS[seed % 6], SCHEDULES[seed // 6 % 3]
    decay = exact.rng.choice([0, 0.3, 5])
    limit = 1 / (bounds.proved_constants(exact.net, exact.data).smoothness + decay)
    rate = min(1.2, limit * exact.rng.uniform(0.01, 1 if exact.limits else 2))
    options = {"stopping": stopping, "schedule": schedule, "weight_decay": decay}
    bound = bounds.proved(
        exact.net, exact.data, iterations=4, batch_size=1, learning_rate=rate, **options
    )
    rates = rate * factors(schedule, 4 + (stopping is None))
    assert chances(stopping, rates) @ list(exact.squared_gradients(rates, decay)) <= bound.value


@pytest.mark.parametrize("keep", [1, 0.5])
def test_very_wide_rows_need_no_matrix_of_columns(keep):
    x = np.zeros((3, 200_000))
    x[:, :2] = [[1, 2], [3, 0], [1, 1]]
    wide, narrow = (
        bounds.proved_constants(
            rsg.Network([part.shape[1], 1], keep=keep, mask_per="sample"), part, [0, 1, 0]
        )
        for part in (x, x[:, :2])
    )
    assert wide.variance == pytest.approx(narrow.variance, rel=1e-12)
    assert 1 - 1e-12 <= wide.smoothness / narrow.smoothness <= (1 + 1e-12 if keep == 1 else 2)


def one_row(rate, iterations):
    """A layer on one row of 50 ones, where training has no noise, and its mean squared gradient."""
    net = rsg.Network([50, 1], bias=False, dtype="float64")
    net, x, y = net.replace(weights=[np.full((1, 50), 0.01)]), np.ones((1, 50)), [0.5]
    trainer, squares = rsg.Trainer(net, learning_rate=rate), []
    for _ in range(iterations):
        squares.append(trainer.network.gradient(x, y).norm2)
        trainer.step(x, y)
    return (net, x, y), np.mean(squares)


def test_theorem_1_fails_at_a_step_that_the_proved_bound_refuses():
    problem, mean = one_row(0.5, 1000)
    options = {"iterations": 1000, "learning_rate": 0.5, "stopping": Uniform()}
    assert mean == pytest.approx(0.455, abs=5e-4)
    assert bounds.published(*problem, **options).value == pytest.approx(0.0214, abs=5e-5)
    with pytest.raises(bounds.AssumptionError, match=r"below 2 / smoothness = 0\.2596"):
        bounds.proved(*problem, **options)


def test_theorem_1_fails_where_the_proved_bound_holds():
    problem, mean = one_row(0.2, 10)
    options = {"iterations": 10, "learning_rate": 0.2, "batch_size": 1000, "stopping": Uniform()}
    published, proved = bounds.published(*problem, **options), bounds.proved(*problem, **options)
    assert published.value < mean < proved.value


def sgd_bound(**options):
    return bounds.sgd_bound(
        UNIT, **{"iterations": 9, "batch_size": 1, "learning_rate": 1} | options
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sgd_bound(learning_rate=2), "below 2 / smoothness"),
        (lambda: sgd_bound(learning_rate=1.1, projected=True), "at most 1 / smoothness"),
        (lambda: sgd_bound(schedule=Cosine(8)), "has reached 0"),
        (lambda: sgd_bound(stopping=Tail(10)), "at least that many"),
        (lambda: sgd_bound(stopping=[Uniform()]), "one distribution"),
        (lambda: sgd_bound(stopping=Gamma(2), iterations=10**12), "iterations must be at most"),
        (lambda: sgd_bound(batch_size=0), "batch_size"),
        (lambda: bounds.sgd_step(1.0, iterations=1, batch_size=1), "constants must be"),
        (lambda: dataclasses.replace(UNIT, variance=math.nan), "variance"),
        (lambda: bounds.best_of_runs(1, runs=2, delta=1), "below 1"),
        (lambda: bounds.best_of_runs(1, runs=2, delta=0.1, fresh_rows=5), "go together"),
        (
            lambda: bounds.proved_constants(rsg.Network([1, 1], dtype="float64"), [[1e200]], [1]),
            "overflow",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
