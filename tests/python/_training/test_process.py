"""Living in a Python process: signals, threads, forks, exit, memory and the environment."""

import concurrent.futures
import os
import signal
import sys
import threading
import time

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore._support import _workers
from support import bits, examples, network, run_python, trained

NET = network([200, 300, 5], keep=0.8)
X, Y = examples(NET, 300)
DATA = rsg.Dataset(X, Y)
FOR_EVER = 10**12

SETUP = """
net = rsg.Network([200, 300, 5], keep=0.8, seed=0)
data = rsg.Dataset(np.random.default_rng(0).random((300, 200)), np.arange(300) % 5)
def train(steps, **options):
    return rsg.train(net, data, iterations=steps, learning_rate=0.1, seed=0, **options).network
"""

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def during_a_run(trainer, action):
    """Runs until another thread has seen updates happen, done `action` and pressed Ctrl-C."""

    def intrude():
        try:
            while trainer.updates < 20:
                time.sleep(0.001)
            return action()
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(intrude)
        with pytest.raises(KeyboardInterrupt):
            trainer.run(DATA, FOR_EVER)
        return future.result()


def test_ctrl_c_stops_between_steps_and_going_on_gives_the_same_bits():
    trainer = rsg.Trainer(NET, learning_rate=0.1, seed=3)
    during_a_run(trainer, lambda: None)
    trainer.run(DATA, 10)
    assert bits(trainer.network) == bits(trained(NET, DATA, trainer.updates))


def interrupted(monkeypatch, call, kind=KeyboardInterrupt):
    """Presses Ctrl-C once the call is at work, and returns the exception."""
    run_all, timer = _workers.run_all, threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))

    def start_then_interrupt(*arguments):
        if timer.ident is None:
            timer.start()
        run_all(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(_workers, "run_all", start_then_interrupt)
        with pytest.raises(kind) as caught:
            call()
    return caught.value


@pytest.mark.parametrize("runs", [1, 3])
def test_ctrl_c_in_train_carries_the_run_so_far(monkeypatch, runs):
    options = {"iterations": FOR_EVER, "learning_rate": 0.1, "seed": 3, "runs": runs}
    run = interrupted(monkeypatch, lambda: rsg.train(NET, DATA, **options)).run
    assert run.history.updates[-1] == run.updates > 0
    for each in (run, *run.candidates):
        assert bits(each.network) == bits(trained(NET, DATA, each.updates, seed=each.seed))


def test_ctrl_c_in_train_many_carries_every_run_so_far(monkeypatch):
    lengths = [5, FOR_EVER, FOR_EVER, 5]
    jobs = [rsg.Job(NET, iterations=n, learning_rate=0.1, seed=3) for n in lengths]
    results = interrupted(monkeypatch, lambda: rsg.train_many(jobs, DATA, threads=2)).results
    assert (results[0].updates, results[1].updates > 0, results[3].updates) == (5, True, 0)
    for run in results:
        assert bits(run.network) == bits(trained(NET, DATA, run.updates))


def test_ctrl_c_in_pretrain_carries_the_layers_so_far(monkeypatch):
    net, options = rsg.Network([X.shape[1], 4, 3, 2]), {"learning_rate": 0.01, "seed": 0}
    run = interrupted(
        monkeypatch, lambda: rsg.pretrain(net, X, iterations=[5, FOR_EVER], **options)
    ).run
    again = rsg.pretrain(net, X, iterations=[5, run.stages[1].updates], **options)
    assert bits(run.network) == bits(again.network) != bits(net)


def test_ctrl_c_stops_the_pilots_and_a_long_measurement(monkeypatch):
    slow = rsg.Network([X.shape[1], 1500, 1500, 2], keep=0.5, mask_per="weight")
    many = DATA.subset(np.zeros(10**6, int))  # an hour's work
    run = interrupted(
        monkeypatch, lambda: rsg.train(slow, many, iterations=10**6, batch_size=1)
    ).run
    assert (run.updates, np.isnan(run.learning_rate)) == (0, True)
    options = {"iterations": 1, "learning_rate": 0.01, "batch_size": 1, "runs": 2}
    assert interrupted(monkeypatch, lambda: rsg.train(slow, many, **options)).run.candidates


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_handlers_error_ends_train_many_and_loses_nothing(monkeypatch, threads):
    def time_out(*_):
        raise TimeoutError

    jobs = [rsg.Job(NET, iterations=n, learning_rate=0.1) for n in (5, FOR_EVER, FOR_EVER)]
    usual = signal.signal(signal.SIGINT, time_out)
    try:
        error = interrupted(
            monkeypatch,
            lambda: rsg.train_many(jobs, DATA, errors="return", threads=threads),
            TimeoutError,
        )
    finally:
        signal.signal(signal.SIGINT, usual)
    assert [type(run) for run in error.results] == [rsg.Run] * 3


def test_a_second_thread_in_a_trainer_gets_a_clear_error():
    trainer = rsg.Trainer(NET, learning_rate=0.1, seed=3)

    def intrude():
        for call in (
            lambda: trainer.run(DATA, 1),
            lambda: trainer.step(X, Y),
            lambda: trainer.predict(X),
            lambda: trainer.network,
            lambda: setattr(trainer, "learning_rate", 5),
        ):
            with pytest.raises(RuntimeError, match="one thread at a time"):
                call()

    during_a_run(trainer, intrude)
    assert trainer.learning_rate == 0.1
    assert bits(trainer.network) == bits(trained(NET, DATA, trainer.updates))


def test_a_signal_handler_may_look_at_a_running_trainer_but_not_change_it():
    trainer, seen = rsg.Trainer(NET, learning_rate=0.1, seed=3), []

    def look(*_):
        seen.extend([trainer.updates, trainer.network, trainer.predict(X)])
        with pytest.raises(RuntimeError, match="in use by another call"):
            trainer.step(X, Y)
        raise KeyboardInterrupt

    usual = signal.signal(signal.SIGINT, look)
    try:
        during_a_run(trainer, lambda: None)
    finally:
        signal.signal(signal.SIGINT, usual)
    updates, snapshot, predictions = seen
    assert bits(snapshot) == bits(trained(NET, DATA, updates))
    assert predictions.tobytes() == snapshot.predict(X).tobytes()


def test_threads_may_share_a_network_and_a_dataset():
    def work(_):
        return NET.predict(X).tobytes(), bits(trained(NET, DATA))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(40))) == {work(0)}


@linux_only
def test_a_forked_child_trains_on_threads_of_its_own(monkeypatch):
    monkeypatch.setenv("RSG_THREADS", "2")
    script = """
import os, warnings
warnings.simplefilter("ignore")  # Python 3.12 warns of any fork beside threads
expected = train(20).weights[0]
if (child := os.fork()) == 0:
    same = np.array_equal(train(20).weights[0], expected)
    os._exit(0 if same and len(os.listdir("/proc/self/task")) >= 2 else 1)
print(os.waitpid(child, 0)[1], np.array_equal(train(20).weights[0], expected))
"""
    assert run_python(SETUP + script) == "0 True\n"


@pytest.mark.parametrize(
    "work", ["train(10**12)", "train(3).weights", "net.predict(np.ones((9, 200)))", "net.replace()"]
)
def test_the_interpreter_exits_while_a_daemon_thread_works(work):
    script = f"""
import threading, time
def work():
    while True:
        {work}
class SlowExit:  # gives the thread time to ask for the lock while the interpreter shuts down
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
import sys, types
sys.modules["slow"] = types.ModuleType("slow")
sys.modules["slow"].exit = SlowExit()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
print("leaving")
"""
    assert run_python(SETUP + script) == "leaving\n"


def test_subnormals_survive_import_training_and_signal_handlers():
    script = """
import signal, sys
halves = [sys.float_info.min / 2]
def handler(*_):
    halves.append(sys.float_info.min / 2)
    raise KeyboardInterrupt
signal.signal(signal.SIGALRM, handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    train(10**12)
except KeyboardInterrupt:
    halves.append(sys.float_info.min / 2)
print([half > 0 for half in halves])
"""
    assert run_python(SETUP + script) == "[True, True, True]\n"


def test_import_needs_numpy_alone():
    script = """
import sys
train(5)
print(sorted({"tqdm", "scipy", "sklearn", "torch", "urllib.request"} & set(sys.modules)))
"""
    assert run_python(SETUP + script) == "[]\n"


@linux_only
@pytest.mark.parametrize("mask_per", ["batch", "sample"])
def test_training_copies_no_rows_and_holds_one_copy_of_the_weights(mask_per):
    script = f"""
    def bytes_of(field):
        line = next(line for line in open("/proc/self/status") if line.startswith(field))
        return 1024 * int(line.split()[1])
    x = np.full((8000, 3072), 0.5, np.float32)
    net = rsg.Network([3072, 1024, 1024, 10], keep=0.5, mask_per="{mask_per}")
    before = bytes_of("VmRSS")
    trainer = rsg.Trainer(net, learning_rate=0.1, threads=2)
    trainer.run(rsg.Dataset(x, np.arange(8000) % 10).subset(slice(1, None)), 5)
    print(bytes_of("VmHWM") - before)
    """
    weights, activations = 4 * (3072 + 1024 + 10) * 1024, 4 * 100 * (3072 + 1024 + 1024 + 10)
    assert weights < int(run_python(script)) < 1.25 * weights + 3 * activations


@linux_only
@pytest.mark.parametrize(
    ("widths", "limit", "started"),
    [([200, 300, 5], 1, 0), ([200, 300, 5], 3, 2), ([200, 3, 5], 3, 0)],
)
def test_threads_are_started_only_when_allowed_and_useful(monkeypatch, widths, limit, started):
    monkeypatch.setenv("RSG_THREADS", "4")
    script = f"""
import os
trainer = rsg.Trainer(rsg.Network({widths}), learning_rate=0.1, threads={limit})
before = len(os.listdir("/proc/self/task"))
trainer.run(data, 3)
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert int(run_python(SETUP + script)) == started


@linux_only
def test_the_default_thread_count_follows_affinity(monkeypatch):
    monkeypatch.delenv("RSG_THREADS", raising=False)
    script = """
    import os
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print(rsg.info()["threads"])
    """
    assert run_python(script) == "1\n"


@linux_only
def test_running_out_of_memory_is_a_memory_error_that_changes_nothing():
    script = """
import resource
trainer = rsg.Trainer(net, learning_rate=0.1, threads=1)
x, y = np.broadcast_to(np.float32(1), (2_000_000, 200)), np.zeros(2_000_000)
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, resource.RLIM_INFINITY))
try:
    trainer.step(x, y)
except MemoryError as error:
    print("smaller batch" in str(error))
trainer.run(data, 2)
print(trainer.updates)
"""
    assert run_python(SETUP + script) == "True\n2\n"


def test_info_reports_what_the_environment_forces(isa, monkeypatch):
    monkeypatch.setenv("RSG_THREADS", "5")
    info = rsg.info()
    assert (info["version"], info["isa"], info["threads"]) == (rsg.__version__, isa, 5)
    assert info["available_isas"][0] == "baseline"
    assert (
        info["cuda"]["available"] == bool(info["cuda"]["devices"]) != bool(info["cuda"]["reason"])
    )


def test_the_best_instruction_set_is_the_default_and_forcing_another_takes_effect(monkeypatch):
    monkeypatch.delenv("RSG_ISA", raising=False)
    info = rsg.info()
    assert info["isa"] == info["available_isas"][-1]
    best = bits(trained(NET, DATA))
    monkeypatch.setenv("RSG_ISA", "baseline")  # which has no fused multiply-add
    assert (bits(trained(NET, DATA)) == best) == (info["isa"] == "baseline")


@pytest.mark.parametrize(
    ("name", "value"), [("RSG_ISA", "mmx"), ("RSG_THREADS", "0"), ("RSG_THREADS", "2x")]
)
def test_a_bad_environment_variable_is_an_error(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ValueError, match=name):
        NET.predict(X)


LONG_CALLS = {
    "predict": lambda net, x, _: net.predict(x),
    "samples": lambda net, x, _: net.predict_samples(x, 1, seed=0),
    "transform": lambda net, x, _: net.transform(x),
    "jacobian": lambda net, x, _: net.jacobian(x),
    "evaluate": lambda net, x, y: net.evaluate(x, y),
    "gradient": lambda net, x, y: net.gradient(x, y),
    "live": lambda net, x, _: rsg.Trainer(net, learning_rate=1).predict(x),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_signals_are_handled_in_the_middle_of_a_long_call(name):
    """A call that ignored them would have the handler run once or twice, at its end."""
    handled = []

    def handle(*_):
        handled.append(None)
        if len(handled) == 4:
            raise KeyboardInterrupt

    net = network([2, 1024, 1024, 2, 1], keep=0.99)
    x, y = np.broadcast_to(np.float32(0.5), (500_000, 2)), np.zeros(500_000)
    usual = signal.signal(signal.SIGVTALRM, handle)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            LONG_CALLS[name](net, x, y)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)
