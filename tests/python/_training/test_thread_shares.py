"""How `train_many` deals out its threads. No run starts, so no GPU is needed."""

import threading

import pytest

import rsgcore as rsg
from rsgcore._support import _workers
from support import examples, network

NET = network([5, 3])
DATA = rsg.Dataset(*examples(NET, 10))


def dealt(monkeypatch, devices, threads):
    """For each team: its count of runs, of threads that take runs, and of threads for a run."""
    teams = []
    monkeypatch.setenv("RSG_THREADS", "4")
    monkeypatch.setattr(_workers, "run_all", lambda given, *_: teams.extend(given))
    jobs = [rsg.Job(NET, iterations=1, learning_rate=1, device=each) for each in devices]
    rsg.train_many(jobs, DATA, threads=threads)
    return [(len(tasks), workers, tasks[0].args[0]) for tasks, workers in teams]


@pytest.mark.parametrize(
    ("devices", "threads", "teams"),
    [
        (["cpu", "cuda", "cuda:1"] * 9, 6, [(9, 2, 1)] * 3),
        (["cpu", "cuda", "cuda:1"] * 9, 2, [(27, 2, 1)]),
        (["cpu", "cuda"] * 9, 11, [(9, 4, 1), (9, 7, 1)]),
        (["cpu", "cuda"], 4, [(1, 1, 3), (1, 1, 1)]),
        (["cpu", "cuda"] * 9, None, [(9, 4, 1), (9, 9, 1)]),
        (["cuda", "cuda:0"] * 40, None, [(80, 64, 1)]),
        (["cpu"] * 2, 100, [(2, 2, 2)]),
    ],
)
def test_threads_is_a_limit_on_all_devices_together(monkeypatch, devices, threads, teams):
    assert dealt(monkeypatch, devices, threads) == teams


def test_no_thread_is_started_without_a_run_to_take(monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setenv("RSG_THREADS", "8")
    monkeypatch.setattr(threading.Thread, "start", lambda one: started.append(one) or start(one))
    rsg.train_many([rsg.Job(NET, iterations=1, learning_rate=1)] * 3, DATA)
    assert len(started) == 3
