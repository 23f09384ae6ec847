"""Designs from data, a depth and a budget."""

import itertools
import pickle
import types

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore._design import _pilots

DIGITS = rsg.datasets.load_digits()
X, Y = DIGITS.x_train, DIGITS.y_train
QUICK = {"depth": 2, "parameters": 800, "iterations": 300, "learning_rate": 2.0}


def test_the_best_proposal_learns_digits():
    proposals = rsg.propose_designs(X, Y, depth=3, parameters=3000, iterations=3000)
    losses = [proposal.validation_loss for proposal in proposals]
    assert losses == sorted(losses)
    assert proposals[0].accuracy > proposals[-1].accuracy
    net = pickle.loads(pickle.dumps(proposals[0])).train(X, Y).network
    assert (net.predict(DIGITS.x_test).argmax(axis=1) == DIGITS.y_test).mean() > 0.93


@pytest.mark.filterwarnings("ignore:even the best pilot")
@pytest.mark.parametrize("depth", [2, 3, 4, 7])
def test_proposals_fill_the_budget_and_come_back_from_their_criteria(depth):
    options = QUICK | {"depth": depth, "parameters": 5000, "iterations": 1}
    designs = [proposal.design for proposal in rsg.propose_designs(X, Y, **options)]
    assert 4500 < max(design.parameters for design in designs) <= 5000
    assert len(set(designs)) == len(designs) >= 6
    for design in designs:
        criteria = {"phi": design.phi, "phi_last": design.phi_last, "keep": design.keep}
        assert rsg.design(64, depth=depth, output_width=10, **criteria).widths == design.widths


def test_classes_on_a_gpu_are_read_as_on_the_host(monkeypatch):
    remote = types.SimpleNamespace(__cuda_array_interface__=Y.__array_interface__)
    monkeypatch.setattr(rsg._core, "download", lambda *_: Y.view(np.uint8))
    there, here = (rsg.propose_designs(X, y, **QUICK)[0] for y in (remote, Y))
    assert (there.design, there.accuracy) == (here.design, here.accuracy)


def test_the_clock_sets_the_time_and_not_the_ranking(monkeypatch):
    def under(ticks, **options):
        monkeypatch.setattr(_pilots, "time", types.SimpleNamespace(perf_counter=ticks.__next__))
        return rsg.propose_designs(X, Y, **QUICK | options)

    steady = under(itertools.count())
    slowing = under((tick**2 for tick in itertools.count()), threads=1)
    assert [(p.design, p.validation_loss) for p in steady] == [
        (p.design, p.validation_loss) for p in slowing
    ]
    assert len({p.seconds for p in steady}) == 1 < len({p.seconds for p in slowing})
    longer = under(itertools.count(), iterations=900, pilot_iterations=100)
    assert longer[0].seconds == pytest.approx(3 * steady[0].seconds)


def test_values_in_any_units_are_learned():
    x = np.random.default_rng(0).normal(500, 100, (400, 3))
    y = 3 * x[:, 0] - x[:, 1] + 1e4
    best = rsg.propose_designs(x, y, depth=2, parameters=60)[0]
    assert best.accuracy is None
    assert np.mean((best.train(x, y).network.predict(x)[:, 0] - y) ** 2) < 0.01 * y.var()


def test_labels_without_a_pattern_get_a_warning():
    with pytest.warns(RuntimeWarning, match="learned next to nothing"):
        rsg.propose_designs(X, np.random.default_rng(0).permutation(Y), **QUICK)


def test_diverged_pilots_are_left_out_unless_all_diverge():
    lost, run = rsg.DivergenceError("lost", 3), rsg.train(rsg.Network([64, 10]), X, Y, iterations=0)
    with pytest.warns(RuntimeWarning, match="1 of 2 pilots diverged"):
        assert _pilots.finished(["first", "second"], [lost, run]) == [("second", run)]
    with pytest.raises(rsg.DivergenceError):
        rsg.propose_designs(X, Y, **QUICK | {"learning_rate": 1e4}, output="linear")


@pytest.mark.parametrize(
    ("y", "changes", "error", "message"),
    [
        (Y, {"parameters": 50}, ValueError, "at least 85"),
        (Y + 20, {}, ValueError, "read as classes"),
        (None, {}, ValueError, "needs x and y"),
        (Y, {"keep": 0.5}, TypeError, "no option 'keep'"),
        (Y, {"runs": 2}, TypeError, "no option 'runs'"),
        (Y, {"pilot_iterations": 0}, ValueError, "pilot_iterations"),
    ],
)
def test_bad_requests_are_refused_by_name(y, changes, error, message):
    with pytest.raises(error, match=message):
        rsg.propose_designs(X, y, **QUICK | changes)
