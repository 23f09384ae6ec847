"""Time per round of the mnist workload under Adam."""

from collections.abc import Callable
from typing import Any

import pytest

import rsgcore as rsg
from peers import Contender, drawing, torch_passes, training
from timing import assert_same_parameters, time_rounds
from workloads import BOX, WORKLOADS, Array, Workload

pytestmark = pytest.mark.filterwarnings("default")

RATE = 0.001


def _rsgcore(work: Workload, x: Array, y: Array) -> Contender:
    trainer = rsg.Trainer(
        work.network(), learning_rate=RATE, optimizer="adam", batch_size=work.batch, seed=0
    )
    return training(trainer, rsg.Dataset(x, y), work.steps)


def _torch(work: Workload, x: Array, y: Array) -> Contender:
    """The backward pass is written out, into gradients that are allocated once."""
    torch = pytest.importorskip("torch")
    net, draw = work.network(), drawing(work)
    weights, biases = ([torch.tensor(a) for a in part] for part in (net.weights, net.biases))
    inputs, targets = torch.from_numpy(x), torch.from_numpy(y)
    for parameter in weights + biases:
        parameter.grad = torch.zeros_like(parameter)
    adam = torch.optim.Adam(weights + biases, lr=RATE, fused=True)

    def step(rows: Any, *masks: Any) -> None:
        for n, slope, values in torch_passes(
            weights, biases, inputs[rows], targets[rows], masks, 1
        ):
            torch.mm(slope.T, values, out=weights[n].grad)
            torch.sum(slope, 0, out=biases[n].grad)
        adam.step()
        for weight in weights[:-1]:
            weight.clamp_(-BOX, BOX)

    def run() -> None:
        rows, masks = draw()
        for drawn in zip(*map(torch.from_numpy, [rows, *masks]), strict=True):
            step(*drawn)

    return Contender(run, lambda: (weights, biases))


PEERS: dict[str, Callable[[Workload, Array, Array], Contender]] = {
    "rsgcore": _rsgcore,
    "torch-fused": _torch,
}


@pytest.mark.parametrize("peer", PEERS)
def test_adam(benchmark, peer):
    work = WORKLOADS["mnist"]
    time_rounds(
        benchmark, "mnist with Adam", work.steps, PEERS[peer](work, *work.data()), work.network()
    )


def test_with_nothing_dropped_torch_takes_the_same_steps():
    work = Workload((12, 10, 9, 3), batch=8, keep=1, steps=20)
    x, y = work.data()
    contender = _torch(work, x, y)
    contender.run()
    trainer = rsg.Trainer(work.network(), learning_rate=RATE, optimizer="adam")
    for rows in drawing(work)()[0]:
        trainer.step(x[rows], y[rows])
    assert_same_parameters(contender, trainer.network)
