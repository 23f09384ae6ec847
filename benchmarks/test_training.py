"""Time per round of training, and a check that the peers do the same work as rsgcore."""

import time

import numpy as np
import pytest

import rsgcore as rsg
from peers import PEERS, drawing
from workloads import RATE, WORKLOADS, Workload

pytestmark = pytest.mark.filterwarnings("default")  # the peers' warnings are not our errors


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("name", WORKLOADS)
def test_training(benchmark, name, peer):
    work = WORKLOADS[name]
    contender = PEERS[peer](work, *work.data())
    benchmark.group = f"{name}: {work.steps} steps"
    benchmark.extra_info["steps"] = work.steps
    time.sleep(0.2)  # lets the last peer's spinning threads go to sleep
    benchmark.pedantic(contender.run, rounds=7, warmup_rounds=1)
    weights, _ = contender.parameters()
    for trained, initial in zip(weights, work.network().weights, strict=True):
        assert np.isfinite(np.asarray(trained)).all()
        assert (np.asarray(trained) != initial).mean() > 0.5


@pytest.mark.parametrize("peer", ["numpy-gathered", "torch", "torch.compile", "jax"])
def test_a_peer_takes_the_same_steps(peer):
    work = Workload((12, 10, 9, 3), batch=8, keep=0.5, steps=20)
    x, y = work.data()
    contender = PEERS[peer](work, x, y)
    contender.run()
    trainer = rsg.Trainer(work.network(), learning_rate=RATE)
    all_rows, all_masks = drawing(work)()
    for rows, *masks in zip(all_rows, *all_masks, strict=True):
        trainer.step(x[rows], y[rows], masks)
    weights, biases = contender.parameters()
    expected = trainer.network.weights + trainer.network.biases
    for theirs, ours in zip([*weights, *biases], expected, strict=True):
        np.testing.assert_allclose(np.asarray(theirs), ours, rtol=0, atol=1e-6)
