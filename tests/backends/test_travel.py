"""Rows that are on a GPU, on their way to another process."""

import pickle

import numpy as np

import rsgcore as rsg
from support import bits, examples, network, trained


def test_a_pickle_brings_them_to_the_host(cupy):
    net = network([7, 5, 3], keep=0.7)
    x, y = examples(net, 40)
    data = rsg.Dataset(cupy.asarray(x), y).subset(np.arange(30, 5, -2))
    twin = pickle.loads(pickle.dumps(data))
    assert bits(trained(net, twin, device="cuda")) == bits(trained(net, data, device="cuda"))
    assert bits(trained(net, twin)) == bits(trained(net, rsg.Dataset(x[30:5:-2], y[30:5:-2])))
