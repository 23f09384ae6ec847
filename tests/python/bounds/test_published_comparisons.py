"""Keep rates, equivalent networks and depths, each checked against `multi_layer` itself."""

import math

import numpy as np
import pytest

from rsgcore import bounds

RUN = {"iterations": 1000, "batch_size": 100, "initial_gap": 10}
LAYERS = {"learning_rate": 0.5, "box": 0.1, "alpha": 0.01}
SHORT = [100, 100, 100, 100, 100, 10]


def bound(widths, **changes):
    return bounds.multi_layer(widths, **RUN | LAYERS | changes)


@pytest.mark.parametrize(
    ("widths", "changes"),
    [
        (SHORT, {}),
        (SHORT, {"initial_gap": 0}),
        ([30, 80, 20, 4], {"alpha": [0.3, 0.1], "learning_rate": [0.5, 0.2, 0.1]}),
        ([30, 8, 8, 4], {}),
        ([30, 80, 4], {}),
    ],
)
def test_no_keep_rate_has_a_smaller_bound_than_the_best(widths, changes):
    best = bounds.best_keep(widths, **RUN | LAYERS | changes)
    others = [*np.linspace(0.02, 1, 50), best * 0.9999, min(best * 1.0001, 1)]
    values = [bound(widths, keep=keep, **changes).value for keep in (best, *others)]
    assert values[0] == min(values)


@pytest.mark.parametrize("epochs", [None, 10])
def test_the_balanced_keep_rate_stops_at_one(epochs):
    assert bounds.balanced_keep(SHORT, epochs=epochs, **LAYERS | {"alpha": 1e-6}) == 1


def test_equivalence_is_equality_of_bounds_within_the_tolerance():
    one, other = bound(SHORT), bound([101, *SHORT[1:]])
    excess = other.value / one.value - 1
    assert bounds.equivalent([one, one])
    assert not bounds.equivalent([one, other, one])
    assert bounds.equivalent([other, one], tolerance=excess * 1.001)
    assert not bounds.equivalent([other, one], tolerance=excess * 0.999)


def test_a_family_has_one_bound_across_keep_rates_and_outputs():
    # The criteria of eq. 35 were solved by hand for the second network.
    members = [
        {"widths": [100, 80, 50, 40, 16], "keep": 1, "alpha": [0.01, 0.01, 0.01]},
        {"widths": [100, 40, 100, 80, 4], "keep": 0.5, "alpha": [0.02, 0.01, 0.01]},
    ]
    wanted = bounds.Family(psi=(1 / 4000, 1 / 1600, 1 / 320), phi_last=1 / 640, phi_fit=1 / 16)
    assert [bounds.equivalent_family(**each, box=0.1) for each in members] == [wanted] * 2
    eq36 = (16 / 1000 + (13 / 1024 * 640 + 0.05 / 4 * 5920) / 100) / (0.5 - 13 / 64)
    for each in members:
        assert bound(**each, initial_gap=each["widths"][-1]).value == pytest.approx(eq36, rel=1e-12)


@pytest.mark.parametrize(
    ("hidden", "powers"),
    [(2, [1, 1]), (3, [2, 2, 1]), (4, [2, 3, 2, 1]), (5, [2, 3, 3, 2, 1])],
)
def test_scaling_keeps_the_bound(hidden, powers):
    before = [70, *[40] * hidden, 10]
    widths, alpha = bounds.equivalent_scaling(before, factor=2, box=0.1, alpha=0.01)
    assert widths == (70, *[80] * (hidden - 1), 40, 10)
    assert alpha == tuple(0.01 / 2**power for power in powers)
    for keep in (1, 0.5):
        assert bounds.equivalent([bound(before, keep=keep), bound(widths, alpha=alpha, keep=keep)])


def test_the_printed_powers_of_eq_26_do_not_keep_the_bound():
    printed = [0.01 / 2**power for power in (2, 3, 3, 1)]
    assert not bounds.equivalent(
        [bound(SHORT), bound([100, 200, 200, 200, 100, 10], alpha=printed)]
    )


def test_the_solved_width_is_the_corrected_eq_27():
    first, second, rhos = [100, 90, 80, 70, 10], [100, 60, 50, 1, 10], (1.0, 0.5)
    shares = [rho / 4 * 0.1 / 0.5 for rho in rhos]  # rho / 4, times w / gamma
    pairs = list(zip(shares, (first, second), strict=True))
    slopes = [13 / 256 * d[4] + share * d[2] for share, d in pairs]
    rests = [share * (d[0] * d[1] + d[1] * d[2]) for share, d in pairs]
    width = (slopes[0] * first[3] + rests[0] - rests[1]) / slopes[1]
    goal = bound(first, alpha=[rhos[0] / d for d in first[2:]])
    alpha = [rhos[1] / d for d in (second[2], width, second[4])]
    solved = bounds.equivalent_width(second, bound=goal, **RUN | LAYERS | {"alpha": alpha})
    assert solved == pytest.approx(width, rel=1e-12)


@pytest.mark.parametrize("layer", [1, 2, 3])
@pytest.mark.parametrize("changes", [{}, {"keep": [1, 0.5, 0.5, 0.8]}, {"alpha": 3}])
def test_any_one_layer_can_make_up_for_the_others(layer, changes):
    goal, widths = bound(SHORT, alpha=changes.get("alpha", 0.1)), [100, 30, 40, 50, 10]
    inputs = RUN | LAYERS | changes
    widths[layer] = bounds.equivalent_width(widths, bound=goal, layer=layer, **inputs)
    assert bounds.equivalent([goal, bound(widths, **changes)])


@pytest.mark.parametrize("keep", [1, 0.4])
@pytest.mark.parametrize("shrink", [0.1, 0.5, 2])
@pytest.mark.parametrize("depth", [3, 5])
def test_the_tall_network_wins_up_to_the_break_even_depth(depth, shrink, keep):
    short = [80, *[60] * (depth - 1), 10]
    inputs = {"shrink": shrink, "keep": keep, **LAYERS}
    even = bounds.break_even_depth(short, **inputs)
    under, over = (
        bound([80, *[60 / (1 + shrink)] * (layers - 1), 10], keep=keep).value
        for layers in (math.floor(even), math.floor(even) + 1)
    )
    assert under < bound(short, keep=keep).value < over
    assert depth < bounds.break_even_depth(short, printed=True, **inputs) < even


@pytest.mark.parametrize(
    ("name", "widths", "inputs", "assumption"),
    [
        ("balanced_keep", [9, 8, 7, 8, 2], LAYERS, "of one width"),
        ("balanced_keep", [9, 8, 8, 2], LAYERS, "eq. 34 assumes 3 or more"),
        ("balanced_keep", [9, 8, 2], LAYERS | {"epochs": 5}, "18 assumes 2 or more"),
        ("balanced_keep", SHORT, LAYERS | {"box": [0.1] * 4}, "one box"),
        ("best_keep", SHORT, RUN | LAYERS | {"learning_rate": 2}, "16/13"),
        ("break_even_depth", [9, 8, 7, 2], LAYERS | {"shrink": 1}, "of one width"),
        ("break_even_depth", SHORT, LAYERS | {"shrink": 1, "alpha": 2}, "65/4"),
        ("equivalent_family", SHORT, {"alpha": 0.1, "box": 2}, "65/4"),
        ("equivalent_scaling", SHORT, {"factor": 0.01, "alpha": 0.01, "box": 1}, "scaled.*65/4"),
        ("equivalent_scaling", [9, 8, 2], {"factor": 2, "alpha": 0.01, "box": 1}, "two hidden"),
    ],
)
def test_a_broken_assumption_is_named(name, widths, inputs, assumption):
    with pytest.raises(bounds.AssumptionError, match=assumption):
        getattr(bounds, name)(widths, **inputs)


def test_a_comparison_that_cannot_be_made_says_why():
    small = bound([4, 3, 2])
    with pytest.raises(ValueError, match="with one unit in layer 4"):
        bounds.equivalent_width(SHORT, bound=small, **RUN, **LAYERS)
    with pytest.raises(ValueError, match="layer must be from 1 to 4"):
        bounds.equivalent_width(SHORT, bound=small, layer=5, **RUN, **LAYERS)
    with pytest.raises(TypeError, match=r"bounds\[1\] must be a Bound"):
        bounds.equivalent([small, 0.5])
    with pytest.raises(ValueError, match="two or more"):
        bounds.equivalent([small])
