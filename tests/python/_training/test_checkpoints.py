"""`checkpoint=path`."""

import os
import signal

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore import _core
from rsgcore._training import _checkpoint
from support import bits, examples, network

NET = network([6, 9, 7, 3], keep=0.8, box=1)
X, Y = examples(NET, 40)
HELD_OUT = examples(NET, 30, seed=1)
PLAIN = {"iterations": 300, "learning_rate": 0.5, "seed": 3}


class Crash(Exception):
    pass


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(_checkpoint, "_WORK_PER_SAVE", 0)  # so that the clock decides nothing
    return tmp_path / "run.safetensors"


def crash_at(updates):
    def callback(trainer, _):
        if trainer.updates >= updates:
            raise Crash

    return callback


def facts(run):
    history = [run.history[name].tobytes() for name in run.history.keys() if name != "seconds"]  # noqa: SIM118
    return repr(run), run.network.to_bytes(), history, [facts(each) for each in run.candidates]


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"learning_rate": "auto", "optimizer": "adam", "sampling": "shuffle"},
        {"stopping": rsg.stopping.Tail(50), "schedule": rsg.schedules.Cosine(300)},
        {"validation": HELD_OUT, "patience": 60, "optimizer": "momentum"},
        {"runs": 3, "select": "loss", "threads": 1},
    ],
)
def test_a_killed_run_resumes_with_the_bits_of_an_unbroken_one(options, path):
    options = PLAIN | options
    if (child := os.fork()) == 0:
        try:
            kill = lambda trainer, _: trainer.updates > 100 and os.kill(os.getpid(), 9)  # noqa: E731
            rsg.train(NET, X, Y, checkpoint=path, callback=kill, **options)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert rsg.load(path).updates == 99
    seen = []
    run = rsg.train(
        NET, X, Y, checkpoint=path, callback=lambda t, _: seen.append(t.updates), **options
    )
    assert seen[0] == 102
    assert facts(run) == facts(rsg.train(NET, X, Y, **options))
    assert (np.diff(run.history.seconds) > 0).all()
    again = rsg.train(NET, X, Y, checkpoint=path, callback=crash_at(0), **options)
    assert facts(again) == facts(run)


def test_ctrl_c_between_two_points_saves_that_very_step(path):
    options = PLAIN | {"iterations": 400_000, "record_every": 400_000, "batch_size": 1}

    def interrupt(*_):
        if path.exists():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
        with pytest.raises(KeyboardInterrupt) as caught:
            rsg.train(NET, X, Y, checkpoint=path, **options)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert rsg.load(path).updates == caught.value.run.updates
    assert facts(rsg.train(NET, X, Y, checkpoint=path, **options)) == facts(
        rsg.train(NET, X, Y, **options)
    )


def test_what_a_callback_did_is_kept(path):
    def steer(trainer, _):
        trainer.learning_rate *= 0.9
        return trainer.updates == 90

    def steer_and_crash(trainer, history):
        steer(trainer, history)
        crash_at(30)(trainer, history)

    with pytest.raises(Crash):
        rsg.train(NET, X, Y, checkpoint=path, callback=steer_and_crash, **PLAIN)
    unbroken = facts(rsg.train(NET, X, Y, callback=steer, **PLAIN))
    for _ in range(2):
        assert facts(rsg.train(NET, X, Y, checkpoint=path, callback=steer, **PLAIN)) == unbroken


def test_a_run_that_its_callback_paused_goes_on(path):
    def until(updates):
        def steer(trainer, _):
            trainer.learning_rate *= 0.99
            return trainer.updates >= updates

        return steer

    for updates in (90, 150, 300):
        run = rsg.train(NET, X, Y, checkpoint=path, callback=until(updates), **PLAIN)
        assert facts(run) == facts(rsg.train(NET, X, Y, callback=until(updates), **PLAIN))


def test_a_lowered_automatic_rate_and_a_drawn_seed_are_kept(path, monkeypatch):
    monkeypatch.setattr(_core, "choose_rate", lambda *_: 30.0)
    net = NET.replace(activation="relu", output="linear", box=None)
    with pytest.raises(Crash) as caught:
        rsg.train(net, X, Y, iterations=300, checkpoint=path, callback=crash_at(250))
    cut = caught.value.run
    run = rsg.train(net, X, Y, iterations=300, checkpoint=path)
    assert run.seed == cut.seed
    assert run.learning_rate <= cut.learning_rate < 30
    assert facts(run) == facts(rsg.train(net, X, Y, iterations=300, seed=cut.seed))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"x": X + np.eye(40, 6, dtype=np.float32) / 1e3}, "the data"),
        ({"y": Y[::-1]}, "the data"),
        ({"x": rsg.Dataset(X, Y, np.arange(1, 41)), "y": None}, "the data"),
        ({"net": NET.replace(keep=0.7)}, "the initial network"),
        ({"net": network([6, 9, 7, 3], keep=0.8, box=1, seed=9)}, "the initial network.*seed=1"),
        ({"learning_rate": "auto"}, "learning_rate"),
        ({"seed": 4, "iterations": 299}, "seed, iterations"),
        ({"optimizer": "adam"}, "optimizer"),
        ({"stopping": rsg.stopping.Custom(np.ones(300))}, "stopping"),
        ({"validation": HELD_OUT}, "validation"),
    ],
)
def test_the_checkpoint_of_another_run_is_refused_and_left_alone(change, named, path):
    arguments = PLAIN | {"net": NET, "x": X, "y": Y, "checkpoint": path, "record_every": 300}
    rsg.train(**arguments)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"differs in {named}"):
        rsg.train(**arguments | change)
    assert path.read_bytes() == before


@pytest.mark.parametrize("rate", [0.5, "auto"])
@pytest.mark.parametrize("schedule", [None, rsg.schedules.Power(0.2), rsg.schedules.Cosine(1000)])
def test_a_finished_run_goes_on_to_more_iterations(schedule, rate, path):
    options, seen = {"schedule": schedule, "optimizer": "momentum", "seed": 3}, []
    y = X[:, :3].argmax(axis=1)
    short = rsg.train(NET, X, y, iterations=500, learning_rate=rate, checkpoint=path, **options)
    options |= {"iterations": 1000, "callback": lambda trainer, _: seen.append(trainer.updates)}
    run = rsg.train(NET, X, y, learning_rate=rate, checkpoint=path, **options)
    assert (seen[0], run.updates, run.history.updates[0]) == (505, 1000, 0)
    unbroken = rsg.train(NET, X, y, learning_rate=short.learning_rate, **options)
    assert bits(run.network) == bits(unbroken.network)


def test_a_run_that_depended_on_its_length_does_not_go_on(path):
    def lengthened(call, named, options):
        own = {"checkpoint": path.with_name(f"{call.__name__}{named}"), "seed": 0}
        call(iterations=20, **own, **options(20))
        with pytest.raises(ValueError, match=f"differs in {named}"):
            call(iterations=40, callback=crash_at(0), **own, **options(40))

    def train(**options):
        rsg.train(NET, X, Y, **options)

    lengthened(train, "schedule", lambda count: {"schedule": rsg.schedules.Cosine(count)})
    lengthened(train, "iterations", lambda _: {"stopping": rsg.stopping.Tail(5)})
    lengthened(lambda **options: rsg.pretrain(NET, X, **options), "iterations", lambda _: {})


def test_a_missing_folder_is_refused_before_the_rate_search(path, monkeypatch):
    monkeypatch.delattr(_core, "choose_rate")
    missing = path.parent / "missing" / "run"
    for call in (
        lambda **own: rsg.train(NET, X, Y, **own),
        lambda **own: rsg.pretrain(NET, X, **own),
    ):
        with pytest.raises(FileNotFoundError) as caught:
            call(iterations=10, checkpoint=missing, seed=0)
        assert caught.value.filename == str(missing)


def test_the_layout_of_the_rows_the_threads_and_the_metadata_may_change(path):
    with pytest.raises(Crash):
        rsg.train(NET, X, Y, checkpoint=path, callback=crash_at(10), **PLAIN)
    net, x = NET.replace(metadata={"try": 2}), np.asfortranarray(X, np.float64)
    run = rsg.train(net, x, Y, checkpoint=path, threads=1, **PLAIN)
    assert facts(run) == facts(rsg.train(net, X, Y, **PLAIN))


def test_other_files_and_bad_paths_are_refused_before_any_work(path):
    options = PLAIN | {"callback": crash_at(0)}
    NET.save(path)
    with pytest.raises(ValueError, match="not a checkpoint"):
        rsg.train(NET, X, Y, checkpoint=path, **options)
    path.write_text("my notes, which must not be lost")
    with pytest.raises(rsg.FileFormatError):
        rsg.train(NET, X, Y, checkpoint=path, **options)
    with pytest.raises(ValueError, match="one distribution"):
        rsg.train(NET, X, Y, checkpoint=path, stopping=[None, None], select="loss", **options)
    with pytest.raises(ValueError, match="give each its own"):
        rsg.train_many([rsg.Job(NET, checkpoint=path, **options)] * 2, X, Y)


def test_pretraining_and_jobs_resume(path):
    def crash_in_second_layer(trainer, history):
        crash_at(60 if trainer.network.visible == 9 else 10**6)(trainer, history)

    options = {"iterations": 100, "record_every": 20}
    with pytest.raises(Crash) as caught:
        rsg.pretrain(NET, X, checkpoint=path, callback=crash_in_second_layer, **options)
    assert rsg.load(path.with_name("run.layer1.safetensors")).updates == 40
    unbroken = rsg.pretrain(NET, X, seed=caught.value.run.seed, **options)
    assert facts(rsg.pretrain(NET, X, checkpoint=path, **options)) == facts(unbroken)

    job = rsg.Job(
        NET, rows=slice(30), standardize=True, checkpoint=path.with_name("job"), **options
    )
    assert len({bits(rsg.train_many([job], X, Y)[0].network) for _ in range(2)}) == 1
