"""Time for four training processes on the same cores, against one process making all four runs."""

import concurrent.futures
import functools
import multiprocessing

import pytest

import rsgcore as rsg
from workloads import RATE, WORKLOADS

RUNS = 4


@functools.cache
def _problem(name):
    work = WORKLOADS[name]
    trainer = rsg.Trainer(work.network(), learning_rate=RATE, batch_size=work.batch, seed=0)
    return trainer, rsg.Dataset(*work.data())


def _train(name, steps):
    trainer, data = _problem(name)
    before = trainer.updates
    trainer.run(data, steps)
    return trainer.updates - before


@pytest.mark.parametrize("processes", [1, RUNS])
def test_four_runs(benchmark, processes):
    """Every process takes all the threads that it may, as if it were alone."""
    steps = 1000 if benchmark.enabled else 1
    benchmark.group = f"{RUNS} runs of mnist: {steps} steps each"
    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(processes, spawn) as pool:

        def train_all():
            return list(pool.map(_train, ["mnist"] * RUNS, [steps] * RUNS))

        assert benchmark.pedantic(train_all, rounds=5, warmup_rounds=2) == [steps] * RUNS
