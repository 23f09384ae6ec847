"""Whole seeded runs of the core against the NumPy reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rsgcore as rsg
from options import combinations, problem
from rsgcore.optimizers import Adam
from rsgcore.reference import _streams
from support import (
    ACTIVATIONS,
    MASKS,
    OBJECTIVES,
    assert_close,
    bits,
    examples,
    network,
    parameters,
    random_masks,
    trained,
)


def assert_runs_agree(net, data, steps, **options):
    core = trained(net, data, steps, **options)
    assert_close(
        parameters(core), parameters(trained(net, data, steps, rsg.reference.Trainer, **options))
    )
    return core


@pytest.mark.parametrize("mask_per", MASKS)
@pytest.mark.parametrize(("output", "loss"), OBJECTIVES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_long_runs_agree(isa, activation, output, loss, mask_per):
    net = network(
        [11, 19, 10, 4],
        activation=activation,
        output=output,
        loss=loss,
        keep=[0.8, 0.5, 0.7],
        mask_per=mask_per,
        box=0.3,
        dtype="float64",
    )
    options = {"learning_rate": [0.2, 0.1, 0.05], "schedule": rsg.schedules.Power(0.3)}
    core = assert_runs_agree(net, rsg.Dataset(*examples(net, 50)), 200, batch_size=13, **options)
    assert np.abs(parameters(core) - parameters(net)).max() > 0.05


def around(*edges):
    return st.sampled_from(sorted({edge + by for edge in edges for by in (-1, 0, 1)}))


# The edges of vectors, tiles, mask words and cache blocks.
WIDTHS = around(2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 530)
BATCHES = around(2, 5, 8, 12, 16, 24, 128, 144, 290)


@settings(max_examples=250)
@given(
    widths=st.lists(WIDTHS, min_size=2, max_size=5),
    batch=BATCHES,
    keeps=st.lists(st.sampled_from([0.05, 0.5, 0.9, 1.0]), min_size=4, max_size=4),
    mask_per=st.sampled_from(["batch", "sample"]),
    dtype=st.sampled_from(["float32", "float64"]),
    x_dtype=st.sampled_from(["float32", "float64"]),
    activation=st.sampled_from(["sigmoid", "tanh"]),  # a kink would amplify float32 rounding
    output=st.sampled_from(["sigmoid", "softmax"]),
    bias=st.booleans(),
    seed=st.integers(0, 2**64 - 1),
)
def test_shapes_around_the_tile_edges(
    isa, widths, batch, keeps, mask_per, dtype, x_dtype, activation, output, bias, seed
):
    depth = len(widths) - 1
    net = network(
        widths,
        activation=activation,
        output=output if widths[-1] > 1 else "sigmoid",
        keep=keeps[:depth],
        mask_per=mask_per,
        box=[0.1] * depth,
        bias=bias,
        dtype=dtype,
    )
    x, y = examples(net, 37)
    data = rsg.Dataset(x.astype(x_dtype), y)
    core = assert_runs_agree(net, data, 2, batch_size=batch, seed=seed, learning_rate=0.05)
    assert_close(core.predict(x), rsg.reference.Trainer(core, learning_rate=1).predict(x))


@pytest.mark.parametrize(("model", "options"), list(combinations()))
def test_every_option_and_pair_of_options_agrees(isa, model, options):
    net, data = problem([11, 19, 10, 4], 50, **model)
    core = assert_runs_agree(net, data, 20, batch_size=13, **options)
    assert bits(core) != bits(trained(net, data, 20, batch_size=13) if options else net)


@settings(max_examples=120)
@given(
    widths=st.lists(WIDTHS, min_size=3, max_size=4),
    batch=around(2, 8, 33),
    kind=st.sampled_from([*MASKS, "tied"]),
    keep=st.sampled_from([0.05, 0.6, 1.0]),
    max_norm=st.sampled_from([None, 0.5]),
    update=st.sampled_from(["simultaneous", "sequential"]),
    probes=st.sampled_from([None, 1, 2, "exact"]),
    optimizer=st.sampled_from(["sgd", "nesterov", Adam(epsilon=0.1)]),
    dtype=st.sampled_from(["float32", "float64"]),
)
def test_the_options_around_the_tile_edges(
    isa, widths, batch, kind, keep, max_norm, update, probes, optimizer, dtype
):
    if probes == "exact":
        widths[0] = min(widths[0], 18)
    if kind == "weight":
        batch = min(batch, 3)
    model, options = (
        ({"tied": True}, {}) if kind == "tied" else ({"mask_per": kind}, {"update": update})
    )
    if probes:
        options.update(jacobian_penalty=0.1, jacobian_probes=probes)
    net, data = problem(widths, 37, keep=keep, max_norm=max_norm, dtype=dtype, **model)
    assert_runs_agree(
        net, data, 2, batch_size=batch, learning_rate=0.02, optimizer=optimizer, **options
    )


@pytest.mark.parametrize("mask_per", ["batch", "sample"])
def test_a_large_batch_agrees_on_layers_of_several_blocks(isa, mask_per):
    net = network([300, 310, 130, 3], keep=0.9, mask_per=mask_per)
    assert_runs_agree(net, rsg.Dataset(*examples(net, 50)), 2, batch_size=200)


def test_a_deep_network_agrees():
    net = network([5] * 40 + [2], activation="tanh", keep=0.95, dtype="float64")
    assert_runs_agree(net, rsg.Dataset(*examples(net, 20)), 3, learning_rate=0.01)


@pytest.mark.parametrize("mask_per", MASKS)
def test_weighted_subsets_agree(mask_per):
    net = network([6, 9, 3], keep=0.7, mask_per=mask_per, dtype="float64")
    data = rsg.Dataset(*examples(net, 40), sample_weight=np.arange(40) % 5)
    assert_runs_agree(net, data.subset(np.arange(39, 0, -2)), 30, batch_size=7)


@pytest.mark.parametrize("given_masks", [False, True])
@pytest.mark.parametrize("mask_per", MASKS)
def test_steps_and_runs_in_turn_agree(isa, mask_per, given_masks):
    net = network([6, 9, 3], keep=[1, 0.7], mask_per=mask_per, dtype="float64")
    x, y = examples(net, 21)
    masks = random_masks(net, 21) if given_masks else None
    results = []
    for kind in (rsg.Trainer, rsg.reference.Trainer):
        trainer = kind(net, learning_rate=0.5, batch_size=4, seed=5)
        losses = [trainer.step(x, y, masks)]
        trainer.run(rsg.Dataset(x, y), 3)
        trainer.learning_rate = [0.1, 0.7]
        losses.append(trainer.step(x, y, masks, sample_weight=np.arange(21) % 3))
        assert trainer.updates == 5
        results.append(np.concatenate([losses, parameters(trainer.network)]))
    assert_close(*results)


def test_the_reference_generator_gives_the_published_answer():
    counter = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344)
    drawn = _streams.philox(counter, 0x299F31D0_A4093822)
    assert drawn.tolist() == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


@given(draw=st.integers(0, 2**64 - 1), count=st.integers(1, 2**62))
def test_the_reference_multiplies_wide_integers_exactly(draw, count):
    assert _streams.below(np.array([draw], np.uint64), count).tolist() == [draw * count >> 64]
