"""Many runs at once, and the choice among candidates."""

import tracemalloc

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore.reference import _streams
from rsgcore.stopping import Gamma, Tail, Uniform
from support import assert_close, bits, examples, network, parameters, trained

NET = network([5, 8, 3], keep=0.7, box=0.4, dtype="float64")
X, Y = examples(NET, 300)
DATA, HELD_OUT = rsg.Dataset(X, Y), examples(NET, 50, seed=1)
OPTIONS = {"iterations": 60, "learning_rate": 0.5, "batch_size": 6, "seed": 3}
LINEAR = network([5, 1], output="linear")


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_each_job_has_the_bits_of_the_same_job_alone(monkeypatch, threads):
    monkeypatch.setenv("RSG_THREADS", str(threads))
    jobs = [
        rsg.Job(NET, **OPTIONS),
        rsg.Job(NET, np.arange(300) % 3 == 0, stopping=Uniform(), validation=HELD_OUT, **OPTIONS),
        rsg.Job(NET.replace(mask_per="weight"), slice(50), runs=3, select="loss", **OPTIONS),
        rsg.Job(
            network([5, 300, 300, 3], max_norm=2),
            [4, 4, 9],
            **OPTIONS | {"batch_size": 64, "learning_rate": 0.01},
        ),
    ]
    runs = rsg.train_many(jobs, X, Y)
    monkeypatch.setenv("RSG_THREADS", "1")
    for job, run in zip(jobs, runs, strict=True):
        rows = slice(None) if job.rows is None else job.rows
        alone = rsg.train(job.net, X[rows], Y[rows], **job.options)
        assert bits(run.network) == bits(alone.network)
        assert run.history.gradient_norm2.tobytes() == alone.history.gradient_norm2.tobytes()
        assert run.trainer().threads is None


def test_rows_are_shared_and_not_copied():
    x = np.zeros((200_000, 5), np.float32)
    jobs = [
        rsg.Job(LINEAR, slice(n, n + 1000), iterations=1, learning_rate=0.01) for n in range(40)
    ]
    data = rsg.Dataset(x, x[:, 0])
    tracemalloc.start()
    runs = rsg.train_many(jobs, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * x[:1000].nbytes / 2
    assert len({run.seed for run in runs}) == 40


def failing_jobs():
    return [
        rsg.Job(LINEAR, iterations=1000, learning_rate=50),
        rsg.Job(NET, **OPTIONS),
        rsg.Job(NET, [300], **OPTIONS),
        rsg.Job(network([4, 2]), **OPTIONS),
        rsg.Job(NET, **OPTIONS),
    ]


def assert_only_the_good_jobs_ran(results):
    kinds = [rsg.DivergenceError, rsg.Run, ValueError, ValueError, rsg.Run]
    assert [type(each) for each in results] == kinds
    assert bits(results[4].network) == bits(rsg.train(NET, DATA, **OPTIONS).network)


def test_a_failed_job_does_not_lose_the_others():
    assert_only_the_good_jobs_ran(rsg.train_many(failing_jobs(), DATA, errors="return"))
    with pytest.raises(rsg.DivergenceError) as caught:
        rsg.train_many(failing_jobs(), DATA)
    assert_only_the_good_jobs_ran(caught.value.results)


def test_a_jobs_warning_names_it_and_the_callers_line():
    jobs = [rsg.Job(NET, **OPTIONS), rsg.Job(LINEAR, iterations=10, learning_rate=2, seed=0)]
    with pytest.warns(RuntimeWarning, match=r"jobs\[1\]: training made the loss worse") as caught:
        rsg.train_many(iter(jobs), DATA)
    assert caught[0].filename == __file__


def test_one_bar_counts_all_jobs(capsys):
    rsg.train_many([rsg.Job(NET, runs=2, **OPTIONS)] * 3, DATA, progress=True)
    assert "360/360" in capsys.readouterr().err
    assert rsg.train_many([], DATA) == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rsg.Job(NET, learning_rate=1), "needs the option iterations"),
        (lambda: rsg.Job(NET, progress=True, **OPTIONS), "no option 'progress'"),
        (lambda: rsg.train_many([NET], DATA), r"jobs\[0\] must be an rsgcore.Job"),
        (lambda: rsg.train_many([], DATA, errors="ignore"), '"raise", "return"'),
        (lambda: rsg.train(NET, DATA, runs=0, **OPTIONS), "runs must be from 1"),
        (lambda: rsg.train(NET, DATA, select="best", **OPTIONS), '"gradient", "loss"'),
        (lambda: rsg.train(NET, DATA, select="validation", **OPTIONS), "needs validation"),
        (lambda: rsg.train(NET, DATA, stopping=[Uniform(), None], **OPTIONS), "needs validation"),
        (lambda: rsg.train(NET, DATA, stopping=[], **OPTIONS), "empty"),
    ],
)
def test_bad_options_are_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize(
    ("select", "score"),
    [(None, "gradient_norm2"), ("loss", "loss"), ("validation", "validation_loss")],
)
def test_the_best_of_t_runs_is_returned_with_every_candidate(select, score):
    run = rsg.train(
        NET, DATA, runs=5, select=select, stopping=Tail(30), validation=HELD_OUT, **OPTIONS
    )
    assert [each.seed for each in run.candidates] == [_streams.derived_seed(3, n) for n in range(5)]
    for each in run.candidates:
        twin = trained(
            NET,
            DATA,
            each.stopped_at - 1,
            rsg.reference.Trainer,
            learning_rate=0.5,
            batch_size=6,
            seed=each.seed,
        )
        assert_close(parameters(each.network), parameters(twin))
        assert each.gradient_norm2 == pytest.approx(
            rsg.reference.projected_gradient(twin, DATA, learning_rate=0.5).norm2
        )
        assert each.loss == each.network.evaluate(X, Y)
        assert each.validation_loss == each.network.evaluate(*HELD_OUT)
    best = min(run.candidates, key=lambda each: getattr(each, score))
    assert (run.network, run.stopped_at, run.seed) == (best.network, best.stopped_at, 3)
    assert run.trainer().seed == best.seed


def test_stopping_distributions_are_compared_on_one_trajectory(capsys):
    stoppings = [Tail(5), Uniform(), None, Gamma(4)]
    run = rsg.train(NET, DATA, stopping=stoppings, validation=HELD_OUT, progress=True, **OPTIONS)
    assert "60/60" in capsys.readouterr().err
    assert [each.stopping for each in run.candidates] == stoppings
    for each in run.candidates:
        assert bits(each.network) == bits(
            rsg.train(NET, DATA, stopping=each.stopping, **OPTIONS).network
        )
        assert each.history.updates[-1] == each.updates
    assert run.network.evaluate(*HELD_OUT) == min(
        each.network.evaluate(*HELD_OUT) for each in run.candidates
    )


def test_candidates_that_diverge_are_left_out_with_a_warning():
    x = np.r_[np.ones(59), 1e150][:, None]  # a run diverges if it draws the last row
    net = network([1, 1], output="linear", dtype="float64")
    options = {"iterations": 30, "learning_rate": 0.1, "batch_size": 1, "runs": 12, "seed": 0}
    with pytest.warns(RuntimeWarning) as caught:
        run = rsg.train(net, x, np.zeros(60), select="loss", **options)
    assert 0 < len(run.candidates) < 12
    assert f"{12 - len(run.candidates)} of 12 candidates were left out" in str(caught[-1].message)
    with pytest.raises(rsg.DivergenceError):
        rsg.train(LINEAR, DATA, iterations=1000, learning_rate=50, runs=3)


def test_a_saturated_winner_gives_a_warning():
    # One huge step saturates the output, on the side of the row that was drawn.
    net = rsg.Network([1, 1]).replace(weights=[[[0]]])
    x, y = np.zeros((10, 1)), np.r_[np.full(9, 0.8), 0]
    options = {"iterations": 1, "learning_rate": 100, "batch_size": 1, "runs": 40, "seed": 0}
    with pytest.warns(RuntimeWarning, match='saturated.*select="loss"'):
        rsg.train(net, x, y, **options)
