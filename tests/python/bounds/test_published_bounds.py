"""How the published bounds, steps and budgets fit together, and what they refuse."""

import math
import pickle

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore import bounds

RUN = {"iterations": 8000, "batch_size": 50, "initial_gap": 5}
GOAL = {"epsilon": 0.05, "delta": 0.05, "runs": 3}
SINGLE = {"widths": [100, 5]}
DENOISING = {"widths": [20, 8], "keep": 0.8, "box": 0.5, "mu": 0.43, "tau": 0.3}
DEEP = {"widths": [30, 20, 12, 4], "box": 0.5, "alpha": 0.2}
RATE = {"learning_rate": 0.2}
CALLS = {
    "single_layer": SINGLE | RUN | RATE,
    "single_layer_step": SINGLE | RUN,
    "single_layer_budget": SINGLE | GOAL | {"batch_size": 50, "initial_gap": 5},
    "autoencoder": DENOISING | RUN | RATE,
    "autoencoder_step": DENOISING | RUN,
    "autoencoder_budget": DENOISING | GOAL | RATE,
    "multi_layer": DEEP | RUN | RATE,
    "multi_layer_step": DEEP | RUN,
    "multi_layer_budget": DEEP | GOAL | RATE,
}
TARGET = 0.05 * 0.05 ** (1 / 3)


def call(name, **changes):
    return getattr(bounds, name)(**CALLS[name] | changes)


@pytest.mark.parametrize("variant", [{}, {"keep": 0.4}, {"decay": 0.1}])
def test_the_single_layer_step_makes_the_two_terms_equal(variant):
    step = call("single_layer_step", **variant)
    terms = call("single_layer", learning_rate=step, **variant).terms
    assert terms["gap"] == pytest.approx(terms["noise"], rel=1e-12)


@pytest.mark.parametrize(
    ("name", "variant", "within"),
    [
        ("autoencoder", {"iterations": 10**7}, 1e-2),
        ("autoencoder", {"iterations": 10**7, "smoothness": 18}, 1e-2),
        ("multi_layer", {}, 1e-4),
        ("multi_layer", {"keep": 0.5, "alpha": [9, 0.1]}, 1e-4),
        ("multi_layer", {"keep": [1, 0.5, 0.7], "iterations": 1}, 1e-4),
    ],
)
def test_no_nearby_step_has_a_smaller_bound(name, variant, within):
    step = call(f"{name}_step", **variant)
    below, at, above = (
        call(name, learning_rate=step * (1 + side * within), **variant).value for side in (-1, 0, 1)
    )
    assert at < min(below, above)


@pytest.mark.parametrize("decay", [1e-9, 0.25, 0.5, 0.5 + 1e-12, 1, 3, 400])
@pytest.mark.parametrize("iterations", [1, 1000, 1001, 200_000])
def test_a_decaying_step_sums_its_squares(iterations, decay):
    squares = math.fsum(np.arange(1.0, iterations + 1) ** (-2 * decay))
    step = call("single_layer_step", iterations=iterations, decay=decay)
    assert step**2 == pytest.approx(50 * 5 * 256 / (13 * 500 * squares), rel=1e-13, abs=0)


@pytest.mark.parametrize(("keep", "theta"), [(1, 1), (0.3, 1), (1, 7.5)])
def test_the_single_layer_budget_is_the_least_that_reaches_the_target(keep, theta):
    def bound(iterations):
        step = call("single_layer_step", iterations=iterations, keep=keep)
        last = {"last_probability": theta / iterations} if theta > 1 else {}
        return call("single_layer", iterations=iterations, learning_rate=step, keep=keep, **last)

    iterations = call("single_layer_budget", keep=keep, theta=theta).iterations
    assert bound(iterations).value <= TARGET < bound(iterations - 1).value


@pytest.mark.parametrize(
    ("name", "gap", "variant"),
    [
        ("autoencoder", 20, {}),
        ("autoencoder", 20, {"smoothness": 9}),
        ("multi_layer", 4, {"keep": 0.6, "alpha": [0.3, 0.1]}),
    ],
)
def test_a_budget_is_the_least_that_gives_each_part_half_the_target(name, gap, variant):
    budget = call(f"{name}_budget", **variant)

    def halves(less):
        sizes = {"iterations": budget.iterations - less, "batch_size": budget.batch_size - less}
        bound = call(name, initial_gap=gap, **sizes, **variant)
        return bound.terms["gap"], bound.value - bound.terms["gap"]

    assert max(halves(0)) <= TARGET / 2 < min(halves(1))


def test_rows_at_hand_can_add_iterations_but_not_the_samples_needed():
    needed = call("multi_layer_budget", epochs=7)
    assert needed.samples == -(-needed.batch_size * needed.iterations // 7)
    assert call("multi_layer_budget", epochs=7, samples=10) == needed
    plenty = call("multi_layer_budget", epochs=7, samples=10**12)
    assert plenty.iterations == -(-7 * 10**12 // needed.batch_size)
    assert plenty.samples == needed.samples


def test_a_whole_count_is_not_rounded_up():
    # 2 * 49 / (0.1 * 0.7 * 0.07), which floats make a little more than 20,000
    inputs = {"learning_rate": 0.1, "smoothness": 6, "epsilon": 0.1, "delta": 0.7, "runs": 1}
    assert call("autoencoder_budget", widths=[49, 8], **inputs).iterations == 20_000


def test_huge_values_keep_their_logarithms():
    tiny = call("multi_layer", keep=1e-200)
    assert tiny.value == math.inf
    assert tiny.log10 == pytest.approx(call("multi_layer").log10_terms["gap"] + 400, abs=1e-10)
    budget, usual = (call("multi_layer_budget", keep=keep) for keep in (1e-200, 1))
    assert math.log10(budget.iterations) == pytest.approx(math.log10(usual.exact_iterations) + 400)
    assert "10^40" in repr(budget)
    sizes = {"iterations": budget.iterations, "batch_size": budget.batch_size}
    reached = call("multi_layer", keep=1e-200, initial_gap=4, **sizes)
    assert reached.value == pytest.approx(TARGET)
    long = call("single_layer", iterations=10**800, decay=0.5)  # the sum is 2 sqrt(N)
    assert long.log10_terms["gap"] == pytest.approx(math.log10(16 / 3 * 5 / 0.2 / 2) - 400)


def test_a_networks_own_attributes_will_do():
    net = rsg.Network(DEEP["widths"], box=0.5, seed=0)
    own = call("multi_layer", widths=net.widths, box=net.box, keep=net.keep)
    assert own.log10_terms == call("multi_layer").log10_terms


@pytest.mark.parametrize("name", CALLS)
def test_results_pickle(name):
    assert pickle.loads(pickle.dumps(call(name))) == call(name)


@pytest.mark.parametrize(
    ("name", "changes", "assumption"),
    [
        ("single_layer", {"learning_rate": 1.231}, "below 16/13"),
        ("single_layer", {"learning_rate": 1.01, "decay": 0.5}, "at most 1,"),
        ("single_layer", {"keep": 0.5, "decay": 0.5}, "keep with decay"),
        ("single_layer", {"keep": 0.5, "last_probability": 0.1}, "keep with last_probability"),
        ("single_layer", {"last_probability": 1 / 8001}, "never fall"),
        ("single_layer", {"widths": [4, 3, 2]}, "one layer"),
        ("single_layer_step", {"keep": 0.5, "decay": 0.5}, "keep with decay"),
        ("single_layer_budget", {"theta": 0.9}, "never fall"),
        ("single_layer_budget", {"theta": 2, "keep": 0.5}, "keep with theta"),
        ("autoencoder", {"learning_rate": 1.85}, "below 2 / smoothness = 1.841"),
        ("autoencoder", {"box": None}, "in a box"),
        ("autoencoder", {"mu": 1.5}, r"data in \[0, 1\]"),
        ("autoencoder_step", {"mu": 0, "tau": 1}, r"data in \[0, 1\]"),
        ("autoencoder_budget", {"smoothness": 10}, "below 2 / smoothness = 0.2"),
        ("multi_layer", {"learning_rate": [1, 1, 1.24]}, "layer 3.*below 16/13"),
        ("multi_layer", {"alpha": [0.1, 50]}, r"layer 2.*widths\[3\]"),
        ("multi_layer", {"box": [0.5, None]}, r"in a box, but box\[1\]"),
        ("multi_layer", {"box": [0.5, 0.5, 0.5]}, "free output layer"),
        ("multi_layer_step", {"widths": [4, 2]}, "a hidden layer"),
        ("multi_layer_budget", {"keep": [1, 0.5, 0.5]}, "one keep"),
        ("multi_layer_budget", {"learning_rate": 2}, "below 16/13"),
    ],
)
def test_a_broken_assumption_is_named(name, changes, assumption):
    with pytest.raises(bounds.AssumptionError, match=assumption):
        call(name, **changes)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("bad", [math.nan, -1, "1", True, [], [-1] * 4])
def test_every_bad_argument_is_named(name, bad):
    for argument in CALLS[name]:
        with pytest.raises((TypeError, ValueError), match=argument):
            call(name, **{argument: bad})


@pytest.mark.parametrize("changes", [{"delta": 1}, {"keep": 1.1}, {"samples": 0}, {"epochs": 0}])
def test_a_budget_refuses_values_just_out_of_range(changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        call("multi_layer_budget", **changes)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
def test_moments_give_both_readings_of_tau(dtype):
    moments = bounds.data_moments(np.array([[0, 1], [1, 0.5]], dtype))
    assert (moments.mu, moments.tau, moments.mean_square) == (5 / 8, 13 / 32, 9 / 16)


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        ([[0, 1], [1.5, 0]], bounds.AssumptionError, r"\[0, 1\].*1.5 at row 1, column 0"),
        ([[0, -0.1]], bounds.AssumptionError, "row 0, column 1"),
        ([[2, math.nan]], ValueError, "nan at row 0, column 1: not a finite"),
        (np.zeros((0, 3)), ValueError, "at least one row"),
    ],
)
def test_moments_say_where_the_data_are_wrong(x, error, message):
    with pytest.raises(error, match=message):
        bounds.data_moments(x)
