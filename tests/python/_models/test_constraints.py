"""Max-norm, masks for each weight, and the order of updates."""

import numpy as np
import pytest

import rsgcore as rsg
from support import assert_close, bits, examples, network, random_masks, trained


def norms(weights):
    return np.linalg.norm(weights.astype(np.longdouble), axis=1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_norms_stay_inside_and_projecting_again_changes_no_bit(isa, dtype):
    net = network([70, 300, 5], keep=0.6, max_norm=[0.7, 0.1], dtype=dtype)
    for each in (net, trained(net, rsg.Dataset(*examples(net, 50)), 30, learning_rate=5)):
        for weights, limit in zip(each.weights, each.max_norm, strict=True):
            assert 0.9999 * limit < norms(weights).max() <= limit
        assert bits(each.replace(project=True)) == bits(each) == bits(each.replace())


def test_a_kept_units_whole_row_is_rescaled_and_a_dropped_one_keeps_its_bits(isa):
    net = network([9, 12, 3], activation="tanh", max_norm=[0.5, None], dtype="float64")
    (x, y), masks = examples(net, 8), random_masks(net, 8, keep=0.5)
    trainer = rsg.Trainer(net, learning_rate=20)
    trainer.step(x, y, masks)
    moved = net.weights[0] - 20 * net.gradient(x, y, masks).weights[0]
    factors = np.minimum(1, 0.5 / np.linalg.norm(moved, axis=1, keepdims=True))
    assert factors.min() < 0.9
    assert_close(trainer.network.weights[0], moved * factors)
    assert trainer.network.weights[0][~masks[1]].tobytes() == net.weights[0][~masks[1]].tobytes()


def test_weights_over_the_norm_are_an_error_unless_projected():
    net = rsg.Network([2, 2], max_norm=1)
    with pytest.raises(ValueError, match=r"norm of 5 at row 1.*project=True"):
        net.replace(weights=[[[0, 1], [3, 4]]])
    projected = net.replace(weights=[[[0, 1], [3, 4]]], project=True)
    assert_close(projected.weights[0], np.float32([[0, 1], [0.6, 0.8]]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_norm": 1, "box": 1}, "layer 0 has a box and a max_norm"),
        ({"max_norm": 0}, "max_norm must be positive"),
        ({"max_norm": np.nan}, "max_norm must be positive"),
        ({"max_norm": [1]}, "list of 2"),
    ],
)
def test_a_bad_max_norm_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rsg.Network([3, 3, 2], **options)


def test_each_weight_of_each_row_has_a_mask_of_its_own(isa):
    # With these rows and no weights, a step of rate rows / 2 counts the rows that kept each weight.
    net = rsg.Network([40, 30], output="linear", keep=0.25, mask_per="weight", dtype="float64")
    trainer = rsg.Trainer(net.replace(weights=[np.zeros((30, 40))]), learning_rate=32, seed=0)
    trainer.step(np.ones((64, 40)), np.ones((64, 30)))
    counts = trainer.network.weights[0]
    assert counts.mean() == pytest.approx(16, abs=0.4)
    for axis in (0, 1):  # binomial along both
        assert counts.var(axis=axis, ddof=1).mean() == pytest.approx(12, abs=2)


def test_weight_masks_may_have_any_layout_but_only_their_shape():
    net = network([3, 4], mask_per="weight")
    (x, y), (mask,) = examples(net, 5), random_masks(net, 5)
    expected = net.gradient(x, y, [mask]).weights[0]
    for form in (np.asfortranarray(mask), mask.astype(int).tolist()):
        assert np.array_equal(net.gradient(x, y, [form]).weights[0], expected)
    with pytest.raises(ValueError, match=r"shape \(5, 3, 4\).*needs \(5, 4, 3\)"):
        net.gradient(x, y, [mask.reshape(5, 3, 4)])
    with pytest.raises(ValueError, match="a mask holds 0 and 1"):
        net.gradient(x, y, [2 * mask])


def test_a_sequential_update_passes_the_error_through_the_new_weights(isa):
    net = network([3, 5, 2], activation="tanh", output="linear", box=[None, 0.4], dtype="float64")
    x, y = examples(net, 6)[0], np.ones((6, 2))
    hidden = net.transform(x)
    error = 2 * (net.predict(x) - y) / 6
    top = np.clip(net.weights[1] - 0.5 * error.T @ hidden, -0.4, 0.4)
    bottom = net.weights[0] - 0.5 * ((error @ top) * (1 - hidden**2)).T @ x
    trainer = rsg.Trainer(net, learning_rate=0.5, update="sequential")
    trainer.step(x, y)
    assert_close(trainer.network.weights[1], top)
    assert_close(trainer.network.weights[0], bottom)
