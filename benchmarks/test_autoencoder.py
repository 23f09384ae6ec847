"""Time per round of training a denoising autoencoder, in rsgcore and in its peers."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import rsgcore as rsg
from peers import Contender, scanning, training
from timing import assert_same_parameters, time_rounds
from workloads import BOX, ROWS, Array

pytestmark = pytest.mark.filterwarnings("default")

RATE = 0.01


@dataclasses.dataclass(frozen=True)
class Workload:
    visible: int = 784
    hidden: int = 500
    batch: int = 100
    keep: float = 0.7
    steps: int = 50

    def network(self) -> rsg.Autoencoder:
        return rsg.Autoencoder(self.visible, self.hidden, keep=self.keep, box=BOX, seed=0)

    def data(self) -> Array:
        return np.random.default_rng(0).random((ROWS, self.visible), dtype=np.float32)

    def drawing(self) -> Callable[[], tuple[Any, Any]]:
        """A round's rows and masks, in bulk."""
        rng = np.random.default_rng(1)
        return lambda: (
            rng.integers(ROWS, size=(self.steps, self.batch), dtype=np.int32),
            rng.random((self.steps, self.batch, self.visible), np.float32) < self.keep,
        )


def _trainer(kind: Any, work: Workload, x: Array) -> Contender:
    trainer = kind(work.network(), learning_rate=RATE, batch_size=work.batch, seed=0)
    return training(trainer, rsg.Dataset(x), work.steps)


def _torch(work: Workload, x: Array, *, compiled: bool) -> Contender:
    """With the backward pass written out, as for the networks."""
    torch = pytest.importorskip("torch")
    net, draw, inputs = work.network(), work.drawing(), torch.from_numpy(x)
    w, b, c = map(torch.tensor, net.weights + net.biases)

    def step(rows: Any, mask: Any) -> None:
        clean = inputs[rows]
        noisy = clean * mask
        code = torch.addmm(b, noisy, w.T).sigmoid()
        output = torch.addmm(c, code, w).sigmoid()
        outer = (output - clean) * output * (1 - output) * (2 * RATE / work.batch)
        inner = (outer @ w.T) * code * (1 - code)
        w.addmm_(inner.T, noisy, alpha=-1).addmm_(code.T, outer, alpha=-1).clamp_(-BOX, BOX)
        b.sub_(inner.sum(0))
        c.sub_(outer.sum(0))

    if compiled:
        torch.compiler.reset()
        step = torch.compile(step, fullgraph=True, dynamic=False)

    def run() -> None:
        for drawn in zip(*map(torch.from_numpy, draw()), strict=True):
            step(*drawn)

    return Contender(run, lambda: ([w], [b, c]))


def _jax(work: Workload, x: Array) -> Contender:
    jax = pytest.importorskip("jax")
    net, draw = work.network(), work.drawing()
    state, data = jax.device_put(net.weights + net.biases), jax.device_put(x)

    def loss(parameters: Any, clean: Any, mask: Any) -> Any:
        w, b, c = parameters
        output = jax.nn.sigmoid(jax.nn.sigmoid((clean * mask) @ w.T + b) @ w + c)
        return jax.numpy.square(output - clean).sum() / work.batch

    def step(data: Any, parameters: Any, drawn: Any) -> tuple[Any, None]:
        slopes = jax.grad(loss)(parameters, data[drawn[0]], drawn[1])
        w, b, c = jax.tree.map(lambda p, s: p - RATE * s, parameters, slopes)
        return (w.clip(-BOX, BOX), b, c), None

    return scanning(jax, step, data, state, draw, lambda arrays: (arrays[:1], arrays[1:]))


PEERS: dict[str, Callable[[Workload, Array], Contender]] = {
    "rsgcore": functools.partial(_trainer, rsg.Trainer),
    "reference": functools.partial(_trainer, rsg.reference.Trainer),
    "torch": functools.partial(_torch, compiled=False),
    "torch.compile": functools.partial(_torch, compiled=True),
    "jax": _jax,
}


@pytest.mark.parametrize("peer", PEERS)
def test_autoencoder(benchmark, peer):
    work = Workload()
    time_rounds(
        benchmark, "autoencoder", work.steps, PEERS[peer](work, work.data()), work.network()
    )


@pytest.mark.parametrize("peer", ["torch", "torch.compile", "jax"])
def test_a_peer_takes_the_same_steps(peer):
    work = Workload(12, 7, batch=8, steps=20)
    x = work.data()
    contender = PEERS[peer](work, x)
    contender.run()
    trainer = rsg.Trainer(work.network(), learning_rate=RATE)
    for rows, mask in zip(*work.drawing()(), strict=True):
        trainer.step(x[rows], masks=[mask])
    assert_same_parameters(contender, trainer.network)
