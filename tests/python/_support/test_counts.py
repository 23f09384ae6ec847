"""The Poisson loss is a regression, though its targets look like class numbers."""

import numpy as np
import pytest

import rsgcore as rsg

RNG = np.random.default_rng(0)
X = RNG.normal(size=(100, 3))
COUNTS = np.digitize(X[:, 0], [0, 0.5, 1])


@pytest.mark.parametrize("choice", [{"loss": "poisson"}, {"output": "exp"}])
def test_proposals_have_one_output_for_them(choice):
    options = {"depth": 2, "parameters": 40, "iterations": 200, "learning_rate": 0.1}
    net = rsg.propose_designs(X, COUNTS, **options, **choice)[0].train(X, COUNTS).network
    assert (net.widths[-1], net.loss) == (1, "poisson")


def test_a_report_gives_no_classifiers_capacity():
    net = rsg.Network([3, 4, 1], activation="relu", output="exp", seed=0)
    report = rsg.bounds.report(net, X, COUNTS, repeats=2, iterations=10, learning_rate=0.01, seed=0)
    assert "assumes a classifier, not a regression" in " ".join(str(report).split())
