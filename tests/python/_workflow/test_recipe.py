"""What the members are, and which kinds join the ensemble."""

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore._workflow import _pooling, _splits
from rsgcore._workflow._members import Members
from rsgcore._workflow._problem import Problem


def test_a_column_of_mostly_zeros_has_bins_for_the_rest_and_two_values_have_none():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(2500) * (rng.random(2500) < 0.1), rng.integers(2, size=2500)])
    model = rsg.fit(x, np.sin(20 * x[:, 0]) + x[:, 1], effort=0.1, seed=0)
    embedding = model.network.members[0].embedding
    assert embedding.columns == (0,)
    assert len(embedding.knots[0]) > 20
    assert model.score["r2"] > 0.98


def pooled(problem, *slopes):
    """Of kinds whose members are linear in two inputs, with these weights to the last output."""
    folds, kinds = _splits.folds(problem, 3, 0), []
    for own in slopes:
        net = rsg.Network([2, problem.outputs], output="softmax" if problem.classes else "linear")
        net = net.replace(weights=[[[0, 0], own][-problem.outputs :]])
        kinds.append(Members.of([net] * 3, problem, folds))
    return _pooling.pooled(kinds, problem, folds)


@pytest.mark.parametrize(
    ("slopes", "chosen"),
    [
        ([(1, 0), (1, 1), (1, 1)], [0]),  # the others have learnt noise
        ([(0, 0), (1, 0), (1, 0)], [1, 2]),  # the first has learnt nothing
        ([(1, 2), (1, -1), (1, -1)], [0, 1, 2]),  # their errors cancel
    ],
)
def test_the_kinds_that_do_best_together_are_chosen(slopes, chosen):
    x = np.random.default_rng(0).normal(size=(900, 3))
    y = x[:, :1] + 0.3 * x[:, 2:]
    blend = pooled(Problem(x[:, :2], np.arange(900), (), y, {}), *slopes)
    assert [tuple(net.weights[0][0]) for net in blend.members[::3]] == [slopes[i] for i in chosen]
    np.testing.assert_allclose(blend.fair, rsg.Ensemble(blend.members).predict(x[:, :2]), atol=1e-5)


def test_members_that_are_too_sure_are_calibrated_together():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 2))
    y = (rng.random(6000) < 1 / (1 + np.exp(-x[:, 0]))).astype(int)
    blend = pooled(Problem(x, np.arange(6000), (), y, {"labels": [0, 1]}), (0, 0), (4, 0), (4, 0))
    found = rsg.Ensemble(blend.members).predict(x)[:, 1]
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-x[:, 0])), atol=0.05)
