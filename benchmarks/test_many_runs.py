"""Time for 100 small runs, on one thread and on two."""

import pytest

import rsgcore as rsg
from workloads import RATE, WORKLOADS


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", ["tiny", "design"])
def test_a_hundred_runs(benchmark, name, threads):
    if threads > rsg.info()["threads"]:
        pytest.skip("needs two cores")
    work = WORKLOADS[name]
    net, data = work.network(), rsg.Dataset(*work.data())
    options = {"iterations": work.steps, "learning_rate": RATE, "batch_size": work.batch}
    jobs = [rsg.Job(net, seed=seed, **options) for seed in range(100)]
    benchmark.group = f"100 runs of {name}: {work.steps} steps each"
    runs = benchmark.pedantic(rsg.train_many, (jobs, data), {"threads": threads}, rounds=5)
    assert len({run.network.weights[0].tobytes() for run in runs}) == 100
