"""What must hold on every executor. Callbacks are classes, which plain pickle can send."""

import dataclasses
import os
import signal
import time

import numpy as np
import pytest

import rsgcore as rsg
from support import autoencoder, bits, examples, network, trained

NET, LINEAR = network([50, 8, 3], keep=0.7), network([50, 1], output="linear")
X, Y = examples(NET, 2000)
DATA = rsg.Dataset(X, Y)
OPTIONS = {"iterations": 40, "learning_rate": 0.5, "batch_size": 6, "seed": 3}
FOR_EVER = OPTIONS | {"iterations": 10**10, "record_every": 10}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@dataclasses.dataclass
class Meeting:
    """Holds each job until this many processes have one."""

    folder: object
    count: int

    def __call__(self, *_):
        (self.folder / str(os.getpid())).touch()
        eventually(lambda: len(list(self.folder.iterdir())) >= self.count)


@dataclasses.dataclass
class Interrupter:
    caller: int = dataclasses.field(default_factory=os.getpid)

    def __call__(self, trainer, _):
        if trainer.updates == 10:
            os.kill(self.caller, signal.SIGINT)


@dataclasses.dataclass
class Until:
    path: object

    def __call__(self, *_):
        time.sleep(0.005)
        return self.path.exists()


def assert_same(run, twin):
    assert run.trainer().to_bytes() == twin.trainer().to_bytes()
    assert (run.seed, run.stopped_at, run.loss) == (twin.seed, twin.stopped_at, twin.loss)
    assert run.trainer().threads == twin.trainer().threads
    for name in ("updates", "loss", "gradient_norm2", "validation_loss"):
        assert run.history[name].tobytes() == twin.history[name].tobytes()
    assert [bits(each.network) for each in run.candidates] == [
        bits(each.network) for each in twin.candidates
    ]


def runs_have_the_local_bits_in_order(executor, **_):
    whole = rsg.Dataset(X[:, ::-1], Y, np.arange(2000) % 3)
    data = whole.subset(np.r_[900:100:-1, 7, 7])
    jobs = [
        rsg.Job(NET, **OPTIONS | {"iterations": 2000}),
        rsg.Job(NET, np.arange(802) % 4 == 0, True, stopping=rsg.stopping.Uniform(), **OPTIONS),
        rsg.Job(NET, slice(50), runs=2, select="loss", validation=(X[:9], Y[:9]), **OPTIONS),
        rsg.Job(NET, [4, 4, -1], validation=whole.subset(slice(850, 950)), **OPTIONS),
        rsg.Job(NET, validation=(X[:9], Y[9:18]), iterations=40, optimizer="adam", seed=1),
        rsg.Job(NET, iterations=40, learning_rate=0.5),
    ]
    runs = rsg.train_many(jobs, data, executor=executor)
    jobs[-1] = rsg.Job(NET, iterations=40, learning_rate=0.5, seed=runs[-1].seed)
    for run, twin in zip(runs, rsg.train_many(jobs, data), strict=True):
        assert_same(run, twin)
    coder = autoencoder(50, 4)
    (run,) = rsg.train_many([rsg.Job(coder, **OPTIONS)], abs(X), executor=executor)
    assert_same(run, rsg.train(coder, abs(X), **OPTIONS))


def failures_and_warnings_are_the_local_ones(executor, **_):
    jobs = [
        rsg.Job(LINEAR, iterations=1000, learning_rate=50, seed=0),
        rsg.Job(LINEAR, iterations=10, learning_rate=2, seed=0),
        rsg.Job(NET, [2000], **OPTIONS),
        rsg.Job(NET, callback=divmod, **OPTIONS),
    ]
    seen = []
    for where in (None, executor):
        with pytest.warns(RuntimeWarning, match=r"jobs\[1\]: training made the loss") as caught:
            results = rsg.train_many(jobs, DATA, executor=where, errors="return")
        assert [each.filename for each in caught] == [__file__]
        assert list(map(type, results)) == [rsg.DivergenceError, rsg.Run, ValueError, TypeError]
        seen.append([list(map(str, results)), results[0].iteration, bits(results[3].run.network)])
    assert seen[0] == seen[1]
    with pytest.raises(rsg.DivergenceError) as raised:
        rsg.train_many([rsg.Job(NET, **OPTIONS), jobs[0]], DATA, executor=executor)
    assert list(map(type, raised.value.results)) == [rsg.Run, rsg.DivergenceError]


def ctrl_c_stops_the_workers_and_keeps_the_runs_so_far(executor, monkeypatch, **_):
    monkeypatch.setattr(
        "rsgcore._training._executors._dispatch._GRACE_SECONDS", 60
    )  # for a busy machine
    jobs = [rsg.Job(NET, **OPTIONS), rsg.Job(NET, callback=Interrupter(), **FOR_EVER)]
    with pytest.raises(KeyboardInterrupt) as caught:
        rsg.train_many([*jobs, rsg.Job(NET, **FOR_EVER)], DATA, executor=executor, threads=1)
    runs = caught.value.results
    assert (runs[0].updates, runs[1].updates >= 10, runs[2].updates) == (40, True, 0)
    for run in runs:
        twin = trained(NET, DATA, run.updates, learning_rate=0.5, batch_size=6)
        assert bits(run.network) == bits(twin)


def the_bar_moves_while_a_job_runs(executor, tmp_path, monkeypatch):
    counts = []

    def update(bar, more):
        bar.n += more
        counts.append((bar.n, bar.total))
        if bar.n > 40:
            (tmp_path / "seen").touch()

    monkeypatch.setattr("tqdm.tqdm.update", update)
    long = OPTIONS | {"iterations": 100_000, "record_every": 10}
    jobs = [rsg.Job(NET, **OPTIONS), rsg.Job(NET, callback=Until(tmp_path / "seen"), **long)]
    runs = rsg.train_many(jobs, DATA, executor=executor, progress=True)
    assert runs[1].updates < 100_000
    assert counts[-1] == (40 + runs[1].updates,) * 2


PROMISES = [
    runs_have_the_local_bits_in_order,
    failures_and_warnings_are_the_local_ones,
    ctrl_c_stops_the_workers_and_keeps_the_runs_so_far,
    the_bar_moves_while_a_job_runs,
]
