"""Tables 2 to 4: from criteria to widths, and a design's own training."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

import rsgcore as rsg

FORMULAS = json.loads((Path(__file__).parents[2] / "fixtures/formulas.json").read_text("utf-8"))
EXAMPLES = [case for case in FORMULAS if case["formula"].startswith("design_")]
FIRST = {"depth": 5, "phi": 1e-5, "phi_last": 1e-3}
SECOND = {"depth": 5, "psi": 1e-3, "alpha": 0.01, "phi_last": 1e-3}
SMALL = {"depth": 3, "phi_last": 0.004, "output_width": 10, "keep": 1.0}


def criteria_of(widths, keep):
    """Eq. 35."""
    return {
        "depth": len(widths) - 1,
        "phi": [1 / (keep * math.prod(widths[i : i + 3])) for i in range(len(widths) - 3)],
        "phi_last": keep / (widths[-2] * widths[-1]),
        "phi_fit": keep**2 / widths[-1],
    }


@pytest.mark.parametrize("case", EXAMPLES, ids=lambda case: case["note"])
def test_the_worked_examples_reproduce_or_are_corrected(case):
    given, wanted = dict(case["inputs"]), case["value"]
    given["phi"] = given.pop("phi_hidden", None)
    found = rsg.design(depth=len(wanted["widths"]) - 1, **given)
    assert found.exact_widths == pytest.approx(wanted["widths"], rel=1e-10)
    assert found.widths == tuple(map(round, wanted["widths"]))
    assert found.keep == pytest.approx(wanted["keep"], rel=1e-10)


@pytest.mark.parametrize("depth", [2, 3, 5, 6, 8])
@pytest.mark.parametrize("fixed", [["keep"], ["output_width"], ["keep", "output_width"]])
def test_a_networks_criteria_give_it_back(depth, fixed):
    widths = tuple(np.random.default_rng(depth).integers(2, 300, depth + 1).tolist())
    known = {"keep": 0.35, "output_width": widths[-1]}
    found = rsg.design(widths[0], **criteria_of(widths, 0.35), **{key: known[key] for key in fixed})
    assert (found.widths, found.keep) == (widths, pytest.approx(0.35))


@pytest.mark.parametrize("depth", [4, 7, 10])
def test_a_singular_depth_gives_the_most_even_solution(depth):
    widths = np.random.default_rng(depth).integers(20, 300, depth + 1).tolist()
    wanted = criteria_of(widths, 0.5)
    found = rsg.design(widths[0], **wanted, output_width=widths[-1])
    for name, value in criteria_of(found.exact_widths, found.keep).items():
        assert value == pytest.approx(wanted[name], rel=1e-9)
    hidden, free = np.log(found.exact_widths[1:-1]), np.resize([1e-3, -1e-3, 0], depth - 1)
    assert hidden.var() < min((hidden + free).var(), (hidden - free).var())


def test_a_clash_names_its_criteria_and_the_value_that_mends_it():
    given = {"depth": 4, "phi": 1e-5, "output_width": 5, "keep": 0.5}
    with pytest.raises(ValueError, match=r"phi\[0\], phi\[1\], phi_last, .*phi_last=0\.001$"):
        rsg.design(100, phi_last=0.002, **given)
    with pytest.raises(ValueError, match=r"all of phi_fit, output_width, keep:.*phi_fit=0\.05$"):
        rsg.design(100, **FIRST, phi_fit=0.01, output_width=5, keep=0.5)


def test_a_transferable_design_without_pretraining_keeps_half():
    found = rsg.design(100, **FIRST, phi_fit=0.01)
    assert (found.widths, found.keep) == ((100, 20, 100, 100, 20, 25), 0.5)


def test_a_transferable_design_with_pretraining_takes_its_output_width_from_the_last_alpha():
    found = rsg.design(100, **SECOND | {"alpha": [0.01, 0.01, 0.01, 0.25]}, phi_fit=0.01)
    assert (found.widths[-1], found.keep) == (65, pytest.approx(math.sqrt(0.65)))


def test_an_output_width_from_table_3_that_no_keep_rate_suits_gives_way_as_in_eq_46():
    found = rsg.design(100, **SECOND, phi_fit=0.01)
    assert (found.widths, found.keep) == ((100, 20, 100, 100, 20, 25), 0.5)
    assert "1625 needs a keep rate of 4.03" in str(found)


@pytest.mark.parametrize(("depth", "phi_fit"), [(3, 0.01), (5, 0.004), (5, 0.05), (6, 0.01)])
def test_no_keep_rate_gives_more_even_widths_than_a_design_that_need_not_transfer(depth, phi_fit):
    given = {"depth": depth, "phi": 1e-5, "phi_last": 1e-3, "phi_fit": phi_fit}
    found = rsg.design(100, **given, transferable=False)
    others = [rsg.design(100, **given, keep=keep) for keep in np.linspace(phi_fit**0.5, 1, 40)]
    best, *rest = (np.log(each.exact_widths[1:-1]).var() for each in (found, *others))
    assert best <= min(rest) + 1e-10
    assert criteria_of(found.exact_widths, found.keep)["phi_fit"] == pytest.approx(phi_fit)


def test_a_design_that_need_not_transfer_stays_under_table_3s_output_width():
    given = {"depth": 3, "psi": 1e-3, "phi_last": 1e-4, "phi_fit": 1e-3, "transferable": False}
    assert rsg.design(100, **given, alpha=[0.1, 0.001]).widths[-1] > 65
    assert rsg.design(100, **given, alpha=[0.1, 0.25]).widths[-1] == 64


def test_a_design_says_where_it_leaves_corollary_19():
    assert not rsg.design(100, **SECOND, output_width=5, keep=0.5).notes
    loose = rsg.design(100, **SECOND | {"psi": 2e-5, "alpha": 0.5}, output_width=5, keep=0.5)
    assert "alpha[1] * widths[3] is 50" in str(loose)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"phi_fit": None}, TypeError, "phi_fit is needed"),
        ({"psi": 1e-3}, TypeError, "either phi, or"),
        ({"alpha": 0.1}, TypeError, "either phi, or"),
        ({"phi": None}, TypeError, "either phi, or"),
        ({"phi": None, "psi": 1e-3, "alpha": 1}, ValueError, "alpha must be below 1"),
        ({"phi": [1e-5] * 4}, ValueError, "phi must be one number or a list of 3"),
        ({"phi": [1e-5, math.nan, 1e-5]}, ValueError, r"phi\[1\] must be positive"),
        ({"depth": 1}, ValueError, "depth"),
        ({"keep": 1.5}, ValueError, "keep must be"),
        ({"output_width": 200}, ValueError, "keep rate of 1.414.*at most 1 / output_width = 0.005"),
        ({"phi": 0.5}, ValueError, "no layer can have"),
        ({"phi": [1e-300, 1e300, 1e-300]}, ValueError, r"10\^"),
    ],
)
def test_bad_criteria_are_refused_by_name(changes, error, message):
    with pytest.raises(error, match=message):
        rsg.design(100, **FIRST | {"phi_fit": 0.01} | changes)


def test_a_design_builds_its_network():
    found = pickle.loads(pickle.dumps(rsg.design(100, **FIRST, output_width=5, keep=0.5)))
    net = found.network(box=0.5, seed=0)
    assert (net.widths, net.keep, net.box[0]) == (found.widths, (0.5,) * 5, 0.5)
    assert found.parameters == sum(part.size for part in (*net.weights, *net.biases))
    with pytest.raises(TypeError, match="no option 'keep'"):
        found.network(keep=1)


def test_a_design_learns_digits_as_train_would():
    digits, found = rsg.datasets.load_digits(), rsg.design(64, phi=2e-5, **SMALL)
    rows = digits.x_train, digits.y_train
    net = found.train(*rows, iterations=1000, box=2.0, seed=3).network
    by_hand = rsg.train(found.network(box=2.0, seed=3), *rows, iterations=1000, seed=3).network
    assert net.to_bytes() == by_hand.to_bytes()
    assert (net.predict(digits.x_test).argmax(axis=1) == digits.y_test).mean() > 0.9


def test_a_design_with_alpha_pretrains_on_the_unlabeled_rows_first():
    digits, found = rsg.datasets.load_digits(), rsg.design(64, psi=4e-5, alpha=0.5, **SMALL)
    x, y = digits.x_train, digits.y_train
    run = found.train(x[:100], y[:100], unlabeled=x, iterations=50, pretrain_iterations=900, seed=1)
    start = rsg.pretrain(found.network(seed=1), x, iterations=900, alpha=0.5, seed=1).network
    by_hand = rsg.train(start, x[:100], y[:100], iterations=50, seed=1)
    assert run.network.to_bytes() == by_hand.network.to_bytes()
    assert [0 < stage.gradient_norm2 <= 0.5 for stage in run.stages] == [True, True]
    with pytest.raises(TypeError, match="unlabeled is for a design with pretraining"):
        rsg.design(64, phi=2e-5, **SMALL).train(x, y, unlabeled=x, iterations=1)


@pytest.mark.filterwarnings("error")
def test_a_width_beyond_any_float_is_refused_by_its_logarithm():
    with pytest.raises(ValueError, match=r"widths\[1\] = 10\^3"):
        rsg.design(64, depth=3, psi=1e-300, alpha=1e-30, phi_last=1e-3, phi_fit=0.01)


def test_a_familys_criteria_design_its_network_again():
    widths = (64, 20, 30, 25, 15, 10)
    family = rsg.bounds.equivalent_family(widths, box=1, alpha=0.01, keep=0.8)
    criteria = vars(family) | {"psi": family.psi[:-1]}
    assert rsg.design(64, depth=5, alpha=0.01, keep=0.8, **criteria).widths == widths
