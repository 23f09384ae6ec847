"""`train_many` on the executors of `concurrent.futures`, and on others like them."""

import concurrent.futures
import functools
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import types
import weakref

import pytest

import rsgcore as rsg
from executors import DATA, NET, OPTIONS, PROMISES, Meeting, X, Y, assert_same, eventually
from rsgcore._support import _workers
from rsgcore._training._executors import _messages, _worker
from rsgcore._training._plan import Plan

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def processes(count, method="fork", **options):
    context = multiprocessing.get_context(method)
    return concurrent.futures.ProcessPoolExecutor(count, context, **options)


@pytest.fixture(scope="module", params=["threads", "fork", "spawn", "loky"])
def pool(request):
    if request.param == "threads":
        made = concurrent.futures.ThreadPoolExecutor(2)
    elif request.param == "loky":
        made = pytest.importorskip("joblib.externals.loky").ProcessPoolExecutor(1)
    else:
        made = processes(2 if request.param == "fork" else 1, request.param)
    with made:
        yield made


class Counting:
    """It has `submit` alone, and notes the size of all that is sent."""

    def __init__(self, pool):
        self.pool, self.sizes = pool, []

    def submit(self, *call):
        self.sizes.append(len(pickle.dumps(call)))
        return self.pool.submit(*call)


class Pickling:
    """Workers that get copies, as those in other processes do, but which a test can look into."""

    def submit(self, *call):
        function, *arguments = pickle.loads(pickle.dumps(call))
        future = concurrent.futures.Future()
        future.set_result(function(*arguments))
        return future


@pytest.mark.parametrize("promise", PROMISES)
def test_it_behaves_as_a_local_call_and_is_left_open(pool, promise, tmp_path, monkeypatch):
    promise(types.SimpleNamespace(submit=pool.submit), tmp_path=tmp_path, monkeypatch=monkeypatch)
    assert pool.submit(abs, -1).result(60) == 1


def note_maps(log):
    def hook(event, _):
        if event == "mmap.__new__":
            with open(log, "a") as file:
                print(os.getpid(), file=file)

    sys.addaudithook(hook)


def test_each_process_reads_the_rows_once_and_no_job_carries_them(tmp_path, monkeypatch):
    (met := tmp_path / "met").mkdir()
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    jobs = [rsg.Job(NET, callback=Meeting(met, 2), validation=(X, Y), **OPTIONS) for _ in range(8)]
    with processes(2, initializer=note_maps, initargs=[tmp_path / "log"]) as pool:
        rsg.train_many(jobs, DATA, executor=(counting := Counting(pool)))
    assert sorted((tmp_path / "log").read_text().split()) == sorted(os.listdir(met))
    assert sum(counting.sizes) < X.nbytes / 4
    assert not list(temporary.iterdir())


def test_workers_that_cannot_see_the_file_are_sent_the_rows_once(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    jobs = [rsg.Job(NET, validation=(X[::-1], Y), **OPTIONS) for _ in range(8)]
    with processes(1) as pool:
        runs = rsg.train_many(jobs, DATA, executor=(counting := Counting(pool)))
    assert 2 * X.nbytes < sum(counting.sizes) < 3 * X.nbytes  # the rows, and those to validate on
    assert_same(runs[-1], rsg.train(NET, DATA, **jobs[0].options))


@pytest.mark.parametrize("folder", ["", "absent"])
def test_a_worker_that_replaces_another_gets_the_rows(tmp_path, monkeypatch, folder):
    def submit(*call):
        with processes(1) as pool:
            return pool.submit(*call)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / folder))
    jobs = [rsg.Job(NET, **OPTIONS)] * 2
    for run in rsg.train_many(jobs, DATA, executor=types.SimpleNamespace(submit=submit)):
        assert_same(run, rsg.train(NET, DATA, **OPTIONS))


@pytest.mark.parametrize(("folder", "idle"), [("", 1000), ("absent", 0.1)])
def test_a_worker_lets_the_rows_go(tmp_path, monkeypatch, folder, idle):
    def held():
        return [each for each in made if each() is not None]

    def noting(data, *arguments, **options):
        made.append(weakref.ref(data))
        make(data, *arguments, **options)

    made, make = [], rsg.Dataset.__init__
    monkeypatch.setattr(rsg.Dataset, "__init__", noting)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / folder))
    monkeypatch.setattr(_worker, "_IDLE_SECONDS", idle)
    runs = rsg.train_many([rsg.Job(NET, **OPTIONS)], DATA, executor=Pickling())
    eventually(lambda: not held())
    assert (len(made), runs[0].updates) == (1, 40)


def test_a_job_takes_one_thread_of_a_worker_unless_it_asks_for_more(monkeypatch):
    given = []
    begin = Plan.begin

    def noting(plan, data, options, checkpoint):
        given.append(options.threads)
        return begin(plan, data, options, checkpoint)

    monkeypatch.setenv("RSG_THREADS", "8")
    monkeypatch.setattr(Plan, "begin", noting)
    jobs = [rsg.Job(NET, **OPTIONS), rsg.Job(NET, threads=4, **OPTIONS)]
    rsg.train_many(jobs, DATA, executor=Pickling())
    rsg.train_many(jobs, DATA, executor=Pickling(), threads=3)
    assert given == [1, 4, 1, 3]


def test_a_large_pool_of_threads_gets_no_more_work_than_there_are_cores(monkeypatch):
    monkeypatch.setenv("RSG_THREADS", "2")
    names = set()
    job = rsg.Job(NET, callback=lambda *_: names.add(threading.current_thread().name), **OPTIONS)
    with concurrent.futures.ThreadPoolExecutor(16, "mine") as pool:
        rsg.train_many([job] * 32, DATA, executor=pool)
    assert 1 <= len(names) <= 2
    assert all(name.startswith("mine") for name in names)


def test_work_that_a_pool_of_threads_drops_is_not_awaited_for_ever():
    (dropped := concurrent.futures.Future()).cancel()
    with pytest.raises(concurrent.futures.CancelledError):
        _workers.run_all([([print], 1)], None, types.SimpleNamespace(submit=lambda *_: dropped))


def die(*_):
    os._exit(1)


def test_a_broken_pool_loses_no_finished_run():
    jobs = [rsg.Job(NET, callback=each, **OPTIONS) for each in (None, die, None)]
    with processes(1) as pool:
        run, *lost = rsg.train_many(jobs, DATA, executor=pool, errors="return", threads=1)
    assert_same(run, rsg.train(NET, DATA, **OPTIONS))
    assert [isinstance(each, concurrent.futures.BrokenExecutor) for each in lost] == [True, True]


def test_what_cannot_be_pickled_is_refused_before_any_job_runs(tmp_path, monkeypatch):
    first = rsg.Job(NET, checkpoint=tmp_path / "first", **OPTIONS)
    locked = rsg.Job(NET, callback=functools.partial(print, threading.Lock()), **OPTIONS)
    with pytest.raises(TypeError, match=r"jobs\[1\] cannot be sent to a worker: .*lock"):
        rsg.train_many([first, locked], DATA, executor=Pickling(), errors="return")
    monkeypatch.setitem(sys.modules, "cloudpickle", None)
    with pytest.raises(TypeError, match=r"jobs\[1\] cannot be sent.*cloudpickle"):
        rsg.train_many(
            [first, rsg.Job(NET, callback=lambda *_: 0, **OPTIONS)], DATA, executor=Pickling()
        )
    assert not list(tmp_path.iterdir())
    rsg.train_many([first], DATA, executor=Pickling())
    assert (tmp_path / "first").exists()


class Unreadable:
    def __call__(self, *_):
        pass

    def __reduce__(self):
        return __import__, ("a_module_that_workers_lack",)


class PickyError(Exception):
    def __init__(self, *, reason):
        super().__init__(reason)


def be_picky(*_):
    raise PickyError(reason="not today")


def test_what_cannot_be_unpickled_fails_its_job_and_spares_the_pool():
    jobs = [rsg.Job(NET, callback=each, **OPTIONS) for each in (Unreadable(), be_picky, None)]
    with processes(1) as pool:
        unread, picky, run = rsg.train_many(jobs, DATA, executor=pool, errors="return")
    assert "jobs[0] cannot be read on the worker: No module named" in str(unread)
    assert (str(picky), picky.run.updates, run.updates) == ("PickyError: not today", 1, 40)


def test_ctrl_c_during_a_submit_loses_no_run():
    def submit(function, argument):
        future = Pickling().submit(function, argument)
        if type(argument) is not object:  # which only asks where the workers are
            os.kill(os.getpid(), signal.SIGINT)
        return future

    executor = types.SimpleNamespace(submit=submit)
    with pytest.raises(KeyboardInterrupt) as caught:
        rsg.train_many([rsg.Job(NET, **OPTIONS)], DATA, executor=executor)
    assert caught.value.results[0].updates == 40


def leave(*_):
    sys.exit(3)


def test_a_callbacks_exit_ends_the_call_as_it_does_locally():
    with pytest.raises(SystemExit) as caught:
        rsg.train_many([rsg.Job(NET, callback=leave, **OPTIONS)], DATA, executor=Pickling())
    assert (caught.value.code, caught.value.results[0].updates) == (3, 1)


def test_a_worker_with_another_release_refuses(monkeypatch):
    monkeypatch.setattr(_messages, "_core", types.SimpleNamespace(version="0.0.1"))
    with pytest.raises(RuntimeError, match=r"the caller has 0\.0\.1"):
        rsg.train_many([rsg.Job(NET, **OPTIONS)], DATA, executor=Pickling())


@pytest.mark.parametrize("wrong", [4, "dask", concurrent.futures.ThreadPoolExecutor])
def test_what_is_not_an_executor_is_refused(wrong):
    with pytest.raises(TypeError, match="executor must be a concurrent"):
        rsg.train_many([], DATA, executor=wrong)


def test_the_pilots_of_proposals_go_to_the_executor():
    x, options = X[:200, :2], {"depth": 2, "parameters": 60, "iterations": 200, "learning_rate": 3}
    y, counting = (x[:, 0] > 0).astype(int), Counting(Pickling())
    there, here = (rsg.propose_designs(x, y, executor=each, **options) for each in (counting, None))
    assert [each.validation_loss for each in there] == [each.validation_loss for each in here]
    assert len(counting.sizes) >= len(here)
