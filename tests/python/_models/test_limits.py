"""Long lives, huge arrays, and the limits that the manual states."""

import mmap
import sys

import numpy as np
import pytest

import rsgcore as rsg
from support import bits, network, run_python, trained

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory management")


@linux_only
@pytest.mark.parametrize(
    ("times", "work"),
    [
        (1, "trainer.run(data, 10**6 // 10)"),
        (
            1000,
            "new = rsg.Trainer(net, learning_rate=0.1, optimizer='adam'); "
            "new.run(rsg.Dataset(x, y), 1); new.step(x, y); new.network.predict(x)",
        ),
    ],
    ids=["a million steps", "ten thousand trainers"],
)
def test_memory_stays_flat(times, work):
    script = f"""
    x, y = np.random.default_rng(0).random((20, 4)), np.arange(20) % 2
    net, data = rsg.Network([4, 8, 2], keep=0.8, seed=0), rsg.Dataset(x, y)
    trainer = rsg.Trainer(net, learning_rate=0.1, batch_size=4)
    for tenth in range(11):  # and one to warm up
        for _ in range({times}):
            {work}
        print(open("/proc/self/statm").read().split()[1])
    """
    first, *_, last = map(int, run_python(script).split())
    assert (last - first) * mmap.PAGESIZE < 200_000  # under the least block for each trainer


@linux_only
def test_an_array_of_more_than_two_to_the_31_elements_trains_on_the_right_rows():
    rows, width, last = 2**18 + 50, 2**13, slice(-50, None)
    try:  # pages that are only read take no memory
        zeros = mmap.mmap(-1, 4 * rows * width, flags=mmap.MAP_PRIVATE)
    except OSError:
        pytest.skip("needs 9 GB of addresses")
    zeros.madvise(mmap.MADV_HUGEPAGE)  # fewer faults, where the system has them
    x, y = np.frombuffer(zeros, np.float32).reshape(rows, width), np.arange(rows) % 3
    x[last] = np.random.default_rng(0).random((50, width))
    net = network([width, 5, 3], keep=0.8)

    beyond = rsg.Dataset(x, y).subset(last)
    assert bits(trained(net, beyond)) == bits(trained(net, rsg.Dataset(x[last].copy(), y[last])))


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: rsg.Network([1] * (2**16 + 2)), 2**16 + 1),  # widths
        (lambda: rsg.Network([2**24 + 1, 1]), 2**24),
        (lambda: rsg.Network([2**16, 2**16 + 1]), 2**32),
        (lambda: rsg.Trainer(network([1, 1]), learning_rate=1, batch_size=2**24 + 1), 2**24),
        (lambda: trained(network([1, 1]), rsg.Dataset([[0]], [0]), 2**44), 2**44 - 1),
    ],
    ids=["layers", "units", "weights", "rows of a batch", "updates"],
)
def test_one_past_a_stated_limit_is_refused(make, limit):
    with pytest.raises(ValueError, match=str(limit)):
        make()
