"""`train_many` on a Dask cluster of two processes."""

import gc
import os
import signal
import time

import pytest

import rsgcore as rsg
from executors import DATA, NET, OPTIONS, PROMISES, Meeting, X, assert_same, eventually

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")


@pytest.fixture(scope="module")
def client():
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as made,
    ):
        yield made


@pytest.fixture
def fetches(client, monkeypatch):
    """An entry for each time that the scheduler hands out published data."""
    handlers, calls = client.cluster.scheduler.handlers, []
    usual = handlers["publish_get"]

    def counting(**asked):
        if (found := usual(**asked)) not in (None, [None]):
            calls.append(asked)
        return found

    monkeypatch.setitem(handlers, "publish_get", counting)
    return calls


@pytest.mark.parametrize("promise", PROMISES)
def test_it_behaves_as_a_local_call_and_is_left_open(client, promise, tmp_path, monkeypatch):
    promise(client, tmp_path=tmp_path, monkeypatch=monkeypatch)
    assert client.submit(abs, -1).result(60) == 1
    assert not client.list_datasets()


def test_each_worker_gets_the_rows_once_and_lets_them_go(client, fetches, tmp_path, monkeypatch):
    def held():
        time.sleep(0.2)  # each search is dear
        return sum(type(each) is rsg.Dataset and len(each) == 1999 for each in gc.get_objects())

    def submit(*call, **options):
        sizes.append(len(distributed.protocol.pickle.dumps(call)))
        return distributed.Client.submit(client, *call, **options)

    sizes = []
    monkeypatch.setattr(client, "submit", submit)
    jobs = [rsg.Job(NET, callback=Meeting(tmp_path, 2), **OPTIONS)] * 8
    rsg.train_many(jobs, DATA.subset(slice(1999)), executor=client)
    assert (len(fetches), len(sizes)) == (2, 8)
    assert sum(sizes) < X.nbytes / 4
    eventually(lambda: not any(client.run(held).values()))


def test_a_closed_client_is_refused(client):
    (closed := distributed.Client(client.cluster, set_as_default=False)).close()
    with pytest.raises(RuntimeError, match="executor is a Dask Client that is closed"):
        rsg.train_many([rsg.Job(NET, **OPTIONS)], DATA, executor=closed)


def test_runs_keep_their_bits_when_every_worker_is_killed_midway(client, fetches, tmp_path):
    doomed, meet = set(client.run(os.getpid).values()), Meeting(tmp_path, 2)

    def kill(trainer, _):
        if os.getpid() in doomed and trainer.updates == 20:
            meet()
            (tmp_path / str(os.getpid())).write_text(str(trainer.seed))
            os.kill(os.getpid(), signal.SIGKILL)

    options = OPTIONS | {"seed": None}
    runs = rsg.train_many([rsg.Job(NET, callback=kill, **options)] * 6, DATA, executor=client)
    cut_short = {int((tmp_path / str(each)).read_text()) for each in doomed}
    assert len(cut_short) == 2
    assert cut_short < {run.seed for run in runs}
    for run in runs:
        assert_same(run, rsg.train(NET, DATA, **OPTIONS | {"seed": run.seed}))
    assert len(fetches) in (3, 4)  # the two that died, and each successor that came in time
