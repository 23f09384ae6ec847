"""That the sweep runs, and that its NumPy does the same work as rsgcore."""

import numpy as np
import pytest

import rsgcore as rsg
import sweep
from peers import Contender
from timing import assert_same_parameters
from workloads import RATE


@pytest.mark.parametrize(("mask_per", "shape"), [("batch", (3, 9)), ("sample", (3, 7, 9))])
def test_numpy_takes_the_same_step(mask_per, shape):
    point = sweep.Point(9, 7, 0.5, mask_per, "float32")
    net, (x, y) = point.network(), (each[:7] for each in point.data())
    masks = list(np.random.default_rng(0).random(shape) < 0.5)
    trainer = rsg.Trainer(net, learning_rate=RATE)
    trainer.step(x, y, masks)
    theirs = [w.copy() for w in net.weights], [b.copy() for b in net.biases]
    sweep.numpy_step(*theirs, x, y, masks)
    assert_same_parameters(Contender(lambda: None, lambda: theirs), trainer.network)


def test_the_sweep_prints_a_line_for_each_point(capsys):
    sweep.main(["--width", "8", "--batch", "2", "--points", "2"])
    assert len(capsys.readouterr().out.splitlines()) == 3
