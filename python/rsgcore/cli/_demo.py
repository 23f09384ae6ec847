"""``rsgcore demo``."""

import argparse
import time

from .. import reference
from .._models._dataset import Dataset
from .._models._network import Network
from .._support._info import info
from .._training._train import train
from .._training._trainer import Trainer
from ..datasets import _named
from ..stopping import Tail

SUMMARY = "train on real data, then report the accuracy and the speed"

_LEARNING_RATES = {"digits": 3.0, "mnist": 3.0, "fashion-mnist": 3.0, "cifar10": 1.0}
_TAIL = 50


def declare(parser: argparse.ArgumentParser) -> None:
    parser.description = SUMMARY
    parser.add_argument(
        "dataset", nargs="?", default="digits", choices=_named.NAMES, help="default: digits"
    )
    parser.add_argument("--folder", help="where its files are, or are to be downloaded")
    parser.add_argument("--iterations", type=int, default=12_000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.set_defaults(run=_run)


def _seconds_per_step(
    trainer: Trainer[Network] | reference.Trainer[Network], data: Dataset
) -> float:
    """Doubles the number of steps until they take long enough to time. The early ones warm up."""
    steps = 1
    while True:
        started = time.perf_counter()
        trainer.run(data, steps)
        if (seconds := time.perf_counter() - started) > 0.3:
            return seconds / steps
        steps *= 2


def _run(arguments: argparse.Namespace) -> None:
    iterations, seed, rate = (
        arguments.iterations,
        arguments.seed,
        _LEARNING_RATES[arguments.dataset],
    )
    if iterations < 1:
        raise ValueError(f"--iterations must be at least 1, not {iterations}")
    split = _named.load(arguments.dataset, arguments.folder)
    data = Dataset(split.x_train, split.y_train)
    widths = [split.x_train.shape[1], 256, 256, 10]
    net = Network(widths, keep=[0.8, 0.5, 0.5], box=1.0, seed=seed)
    machine = info()
    print(
        f"data:     {split.name}, {len(data):,} rows to train on and {len(split.y_test):,} to test"
    )
    print(f"          {split.credit}")
    print(f"network:  {'-'.join(map(str, widths))}, sigmoid, keep {net.keep}, box 1, rate {rate:g}")
    print(f"machine:  {machine['isa']}, up to {machine['threads']} thread(s)", flush=True)

    stopping = Tail(min(_TAIL, iterations))
    run = train(
        net,
        data,
        iterations=iterations,
        learning_rate=rate,
        stopping=stopping,
        seed=seed,
        progress=True,
    )
    accuracy = (run.network.predict(split.x_test).argmax(axis=1) == split.y_test).mean()
    print(f"test accuracy:       {accuracy:.3f}")
    print(f"stopping iteration:  {run.stopped_at:,} of {iterations:,}", flush=True)

    core = _seconds_per_step(Trainer(net, learning_rate=rate, seed=seed), data)
    numpy = _seconds_per_step(reference.Trainer(net, learning_rate=rate, seed=seed), data)
    print(f"rsgcore:             {core * 1e6:,.0f} us a step")
    print(f"NumPy reference:     {numpy * 1e6:,.0f} us a step, {numpy / core:.1f} times as long")
