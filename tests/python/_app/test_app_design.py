"""What the page computes for a design, and how it shows it."""

import dataclasses
import re

import numpy as np
import pytest

from rsgcore._app import theory
from rsgcore._app.choices import Choices, criterion, slider_place

# The RSG paper's example 1.
EXAMPLE = Choices(depth=5, input_width=100, output_width=5, keep=0.5, phi=1e-5, phi_last=1e-3)


@pytest.fixture
def views():
    pytest.importorskip("htmltools")
    from rsgcore._app.page import design_view

    return design_view


@pytest.mark.parametrize(
    ("changes", "widths"),
    [
        ({}, (100, 100, 20, 100, 100, 5)),
        ({"pretrain": True, "psi": 1e-3, "alpha": 0.01, "phi": 1}, (100, 100, 20, 100, 100, 5)),
        ({"keep": None, "phi_fit": 0.01}, (100, 45, 100, 100, 45, 5)),
        ({"keep": None, "output_width": None, "phi_fit": 0.01}, (100, 20, 100, 100, 20, 25)),
        ({"depth": 2}, (100, 100, 5)),
    ],
)
def test_the_controls_give_the_papers_designs(changes, widths):
    assert dataclasses.replace(EXAMPLE, **changes).solve().widths == widths


def test_the_sliders_can_show_the_opening_example():
    for name, (lowest, highest) in theory.RANGES.items():
        place = slider_place(value := getattr(Choices(), name))
        assert lowest < place < highest
        assert criterion(place) == value


@pytest.mark.parametrize(("keep", "after"), [(Choices.keep, 1), (0.5, 0.5), (None, None)])
def test_values_keep_every_unit_unless_a_keep_rate_was_chosen(keep, after):
    assert Choices(keep=keep).for_values().keep == after


@pytest.mark.parametrize("depth", [4, 7, 10])
@pytest.mark.parametrize("changes", [{}, {"keep": None}, {"keep": None, "output_width": None}])
@pytest.mark.parametrize("pretrain", [False, True])
def test_depths_whose_equations_depend_on_each_other_still_give_a_design(depth, changes, pretrain):
    design = Choices(depth=depth, pretrain=pretrain, **changes).solve()
    widths = design.exact_widths
    assert design.keep * np.prod(widths[:3]) == pytest.approx(1e5)
    assert design.keep / np.prod(widths[-2:]) == pytest.approx(design.phi_last)


@pytest.mark.parametrize("depth", [1, 11, 10**9, 2.5, None])
def test_a_depth_beyond_the_page_is_refused(depth):
    with pytest.raises((TypeError, ValueError), match="depth must be"):
        Choices(depth=depth).solve()


@pytest.mark.parametrize("changes", [{}, {"pretrain": True}, {"keep": None, "output_width": None}])
@pytest.mark.parametrize("ends", [(784, 10), (4, 3), (13, 1)])
def test_fitting_a_design_to_data_keeps_its_hidden_layers_and_keep_rate(changes, ends):
    before, after = Choices(**changes).solve(), Choices(**changes).fitted(*ends).solve()
    assert (after.widths[0], after.widths[-1], after.keep) == (*ends, before.keep)
    half_a_step_of_two_sliders = 0.15
    assert after.widths[1:-1] == pytest.approx(before.widths[1:-1], rel=half_a_step_of_two_sliders)


def test_the_sizes_are_those_prescribed_for_the_worst_data():
    choices, goal = Choices(pretrain=True), theory.Goal(epsilon=0.1, delta=0.2, epochs=7, runs=2)
    design = choices.solve()
    expected = design.prescribe(np.ones((3, 64)), epsilon=0.1, delta=0.2, epochs=7, runs=2).stages
    assert [
        (each.learning_rate, each.budget.batch_size, each.budget.iterations, each.budget.samples)
        for each in theory.stages(choices, design, goal)
    ] == [(each.learning_rate, each.batch_size, each.iterations, each.samples) for each in expected]


def test_at_those_sizes_the_bound_is_what_markovs_inequality_asks():
    design = EXAMPLE.solve()
    (stage,) = theory.stages(EXAMPLE, design, theory.Goal(epsilon=0.1, delta=0.04, runs=2))
    sizes = stage.budget.iterations, stage.budget.batch_size
    bound = theory.gradient_bound(EXAMPLE, design, stage.learning_rate, *sizes)
    assert bound.value == pytest.approx(0.1 * 0.2, rel=1e-3)


def test_the_capacity_is_for_the_corner_of_the_unit_cube():
    bound = theory.capacity(EXAMPLE.solve(), theory.Goal(max_norm=2))
    assert bound.value == pytest.approx(100 * (100 * 20 * 100 * 100) * (0.5 * 2**2) ** 5)


@pytest.mark.parametrize(("way", "root"), [("square_root", 2), ("cube_root", 3)])
def test_the_sweep_of_figure_10_meets_the_criteria_at_every_point(way, root):
    sweep = theory.sweep(EXAMPLE, way)
    top = 0.5 / (5 * sweep.values ** (1 / root))
    second = 1 / (0.5 * 100 * top * sweep.values)
    expected = np.column_stack([top, second, np.full_like(top, 100), top, np.full_like(top, 5)])
    expected[(expected <= 0.5).any(axis=1)] = np.nan
    assert np.isfinite(expected).any()
    np.testing.assert_allclose(sweep.widths, expected, rtol=1e-9)


def test_a_sweep_says_when_its_criterion_has_no_part():
    assert not theory.sweep(EXAMPLE, "phi_fit").matters
    assert theory.sweep(dataclasses.replace(EXAMPLE, keep=None), "phi_fit").matters


def test_the_network_is_drawn_to_scale(views):
    drawing = str(views.drawing(EXAMPLE.solve(), "red", widest=200))
    heights = {
        kind: [float(each) for each in re.findall(f'height="([0-9.]+)" class="{kind}"', drawing)]
        for kind in ("layer", "kept")
    }
    assert heights == {"layer": [50, 50, 10, 50, 50, 2.5], "kept": [25, 25, 5, 25, 25, 2.5]}


def test_a_chart_shows_markup_and_dollars_as_text(views):
    line = views.charts.Line([1, 2, 3], [1, -1, 0.1], "red")
    chart = str(views.charts.chart([line], ("<b>$x^$", "y"), log_x=False, span=(1, 3)))
    assert "&lt;b&gt;$x^$</text>" in chart
    assert "<b>" not in chart
