"""Prediction with sampled masks."""

import numpy as np
import pytest

import rsgcore as rsg
from support import MASKS, assert_close, examples, network


@pytest.mark.parametrize("mask_per", MASKS)
def test_samples_equal_the_references_whatever_rows_are_beside_them(isa, mask_per):
    net = network([20, 33, 3], output="linear", keep=[0.8, 0.5], mask_per=mask_per, dtype="float64")
    x, _ = examples(net, 310)
    net = net.standardized(x, x[:, :3])
    samples = net.predict_samples(x, 4, seed=2)
    assert_close(samples, rsg.reference.predict_samples(net, x, 4, seed=2))
    assert np.array_equal(net.predict_samples(x[300:], 2, seed=2), samples[:2, 300:])


@pytest.mark.parametrize("mask_per", MASKS)
def test_a_linear_layers_samples_have_the_mean_and_variance_of_dropout(mask_per):
    net = network([6, 2], output="linear", keep=0.7, mask_per=mask_per, dtype="float64")
    x, _ = examples(net, 3)
    samples = net.predict_samples(x, 40_000, seed=0)
    assert samples.mean(axis=0) == pytest.approx(net.predict(x), abs=0.01)
    assert samples.var(axis=0) == pytest.approx(0.21 * x**2 @ net.weights[0].T ** 2, rel=0.04)


def test_sampling_needs_dropout_and_a_draw():
    with pytest.raises(ValueError, match="keeps every unit"):
        network([1, 1]).predict_samples([[1]])
    with pytest.raises(ValueError, match="draws must be from 1"):
        network([1, 1], keep=0.5).predict_samples([[1]], 0)
