"""Tables 3 and 4: the batch size and iterations of every stage."""

import math
import pickle

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore import bounds

X = np.random.default_rng(0).random((600, 4))
Y = X[:, 0] > 0.5
TINY = {"depth": 3, "phi_last": 0.5, "output_width": 1, "keep": 1.0}
PLAIN = rsg.design(4, phi=1 / 24, **TINY)  # 4-3-2-1
PRETRAINED = rsg.design(4, psi=1 / 12, alpha=[0.5, 0.4], **TINY)
GOAL = {"epsilon": 0.5, "delta": 0.2, "epochs": 50, "runs": 2}


def test_pretraining_follows_theorem_10_and_training_theorem_17():
    unlabeled = np.random.default_rng(1).random((900, 4)) ** 2
    shared = {"learning_rate": 0.25, "box": 0.5, "runs": 2, "epochs": 50}
    found = PRETRAINED.prescribe(
        X, epsilon=0.3, delta=0.2, pretrain_delta=[0.1, 0.3], unlabeled=unlabeled, **shared
    )
    means, coder = unlabeled.mean(axis=0), {"keep": 0.7, "samples": 900} | shared
    wanted = [
        bounds.autoencoder_budget(
            [4, 3], mu=means.mean(), tau=(means**2).mean(), epsilon=0.5, delta=0.1, **coder
        ),
        bounds.autoencoder_budget([3, 2], mu=1, tau=1, epsilon=0.4, delta=0.3, **coder),
        bounds.multi_layer_budget(
            [4, 3, 2, 1], alpha=[0.5, 0.4], epsilon=0.3, delta=0.2, samples=600, **shared
        ),
    ]
    found = pickle.loads(pickle.dumps(found))
    assert [(s.batch_size, s.iterations, s.samples) for s in found.stages] == [
        (b.batch_size, b.iterations, b.samples) for b in wanted
    ]
    assert found.feasible
    assert "Absurd" not in str(found)


def test_without_pretraining_alpha_is_measured_at_the_initial_weights():
    found = PLAIN.prescribe(X, **GOAL, denoise_keep=1.0, seed=5)
    net, rows = found.network, X
    for layer, alpha in enumerate(found.alpha):
        coder = rsg.Autoencoder(*net.widths[layer : layer + 2], box=1.0)
        coder = coder.replace(
            weights=[net.weights[layer]], biases=[net.biases[layer], np.zeros(rows.shape[1])]
        )
        gradient = rsg.diagnostics.projected_gradient(coder, rows, learning_rate=0.5)
        assert alpha == pytest.approx(gradient.norm2, rel=1e-5)
        rows = coder.encode(rows)
    assert [stage.name for stage in found.stages] == ["training"]


@pytest.mark.parametrize("epochs", [1, 7, 5000])
def test_the_reachable_epsilon_is_the_least_that_is_feasible(epochs):
    goal = GOAL | {"epochs": epochs}

    def stage(epsilon):
        return PLAIN.prescribe(X, **goal | {"epsilon": epsilon}).stages[-1]

    absurd = stage(1e-6)
    assert stage(absurd.reachable_epsilon * (1 + 1e-9)).feasible
    assert not stage(absurd.reachable_epsilon * (1 - 1e-9)).feasible
    assert absurd.reachable_batch_size <= 600
    assert absurd.reachable_batch_size * absurd.reachable_iterations <= 600 * epochs


def test_an_absurd_prescription_says_so_and_what_can_be_reached():
    found = PLAIN.prescribe(X, **GOAL | {"epsilon": 1e-4})
    (stage,) = found.stages
    assert not found.feasible
    assert f"Absurd: training asks for a batch of {stage.batch_size:,}, and there are 600" in str(
        found
    )
    assert f"epsilon = {stage.reachable_epsilon:.3g}" in str(found)
    with pytest.warns(RuntimeWarning, match="too few rows for training"):
        assert found.train(X, Y).stopped_at <= stage.reachable_iterations


def test_a_prescription_beyond_floats_is_given_as_a_logarithm():
    found = PLAIN.prescribe(X, **GOAL | {"epsilon": 1e-320})
    assert math.log10(found.stages[0].batch_size) > 319
    assert "a batch of 10^3" in str(found)


def test_the_default_rate_is_within_a_factor_of_two_below_half_the_limit():
    wide = rsg.design(4, psi=1 / 1800, alpha=0.9, **TINY | {"phi_last": 1 / 500})
    limit = 20 / (0.9 * wide.widths[2])
    assert limit / 4 <= wide.prescribe(X, **GOAL).stages[-1].learning_rate < limit / 2


def test_a_solved_keep_rate_near_1_becomes_a_half_but_a_given_one_stays():
    solved = rsg.design(4, phi=1 / 24, **TINY | {"keep": None, "phi_fit": 1.0})
    assert solved.keep == 1
    assert solved.prescribe(X, **GOAL).network.keep == (0.5,) * 3
    assert PLAIN.prescribe(X, **GOAL).network.keep == (1.0,) * 3


def test_a_prescription_trains_every_stage_at_its_own_sizes():
    found = PRETRAINED.prescribe(X, **GOAL)
    run = found.train(X, Y)
    for stage, each in zip(found.stages, (*run.stages, run), strict=True):
        trainer = each.trainer()
        assert (trainer.batch_size, each.learning_rate) == (stage.batch_size, stage.learning_rate)
        assert (each.stopping, len(each.candidates)) == (rsg.stopping.Uniform(), 2)
        assert each.stopped_at <= stage.iterations
    coders = [stage.network for stage in run.stages]
    start = found.network.replace(
        weights=[*(coder.weights[0] for coder in coders), found.network.weights[-1]],
        biases=[*(coder.biases[0] for coder in coders), found.network.biases[-1]],
    )
    last = found.stages[-1]
    sizes = {name: getattr(last, name) for name in ("iterations", "batch_size", "learning_rate")}
    by_hand = rsg.train(start, X, Y, **sizes, runs=2, stopping=run.stopping, seed=0)
    assert np.array_equal(run.network.weights[0], by_hand.network.weights[0])


@pytest.mark.parametrize(
    ("x", "changes", "error", "message"),
    [
        (X * 2, {}, bounds.AssumptionError, r"data in \[0, 1\]"),
        (X, {"unlabeled": X - 1}, bounds.AssumptionError, "but unlabeled has"),
        (X, {"learning_rate": 3.0}, bounds.AssumptionError, "learning_rate below"),
        (rsg.Dataset(X, Y, X[:, 0]), {}, bounds.AssumptionError, "equal weight"),
        (X[:, :3], {}, ValueError, "3 columns"),
        (X, {"delta": 1}, ValueError, "delta"),
        (X, {"pretrain_delta": [0.1, 2]}, ValueError, "pretrain_delta"),
        (X, {"epochs": 0}, ValueError, "epochs"),
    ],
)
def test_a_prescription_outside_its_assumptions_is_refused(x, changes, error, message):
    with pytest.raises(error, match=message):
        PRETRAINED.prescribe(x, **GOAL | changes)
