"""Seeded problems and comparisons that several test files use."""

import subprocess
import sys
import textwrap

import numpy as np

import rsgcore as rsg
from rsgcore import _core

ACTIVATIONS = list(_core.activations)
MASKS = ["batch", "sample", "weight"]
OBJECTIVES = [
    ("sigmoid", "squared"),
    ("sigmoid", "log"),
    ("linear", "squared"),
    ("linear", "hinge"),
    ("softmax", "log"),
    ("softmax", "squared"),
    ("exp", "poisson"),
    ("linear", "absolute"),
    ("linear", "huber"),
]


def loss_with_parameter(kind, outputs):
    """Errors of unit size fall on both sides of its delta, and no two levels are equal."""
    levels = np.linspace(0.1, 0.8, outputs) if kind == "levels" else 0.3
    return rsg.losses.Huber(0.6) if kind == "delta" else rsg.losses.Quantile(levels)


def network(widths, **options):
    """A seeded network whose biases are not zero, so that a lost bias shows."""
    net = rsg.Network(widths, **{"seed": 1, **options})
    rng = np.random.default_rng(2)
    return net.replace(biases=[rng.uniform(-0.3, 0.3, n) * net.bias for n in widths[1:]])


def embedded(widths, rows=40, *, bins=5, size=4, columns=None, clip=1.5, **options):
    """A standardized network with an embedding and uneven gains, and rows, of which some lie
    beyond the knots. Column 0 has three values, and column 1 a logarithm."""
    rng = np.random.default_rng(4)
    x = rng.uniform(0.5, 3, (rows + 20, widths[0]))
    x[:, 0] = rng.integers(1, 4, len(x))
    y = rng.uniform(0.1, 0.9, (len(x), widths[-1]))
    embedding = rsg.Embedding(x[:20], bins=bins, size=size, columns=columns, clip=clip)
    usual = {"activation": "silu", "output": "linear", "dtype": "float64"}
    net = network(widths, embedding=embedding, **usual | options)
    net = net.standardized(x, y if net.output == "linear" else None, log_x=[1])
    rises, gains = net.embedding_weights
    net = net.replace(embedding_weights=[rises, rng.uniform(0.5, 1.5, len(gains))])
    return net, x[20:], y[20:]


def autoencoder(visible, hidden, **options):
    net = rsg.Autoencoder(visible, hidden, **{"seed": 1, **options})
    rng = np.random.default_rng(2)
    return net.replace(biases=[rng.uniform(-0.3, 0.3, n) * net.bias for n in (hidden, visible)])


def examples(net, rows, seed=0):
    """Inputs in [-1, 1] and classes (0 or 1 for one output). An autoencoder gets [0, 1] alone."""
    rng = np.random.default_rng(seed)
    if isinstance(net, rsg.Autoencoder):
        return rng.random((rows, net.visible)).astype(net.dtype), None
    x = rng.uniform(-1, 1, (rows, net.widths[0])).astype(net.dtype)
    return x, rng.integers(max(2, net.widths[-1]), size=rows)


def random_masks(net, rows, keep=0.7, seed=0):
    rng = np.random.default_rng(seed)
    per = getattr(net, "mask_per", "sample")
    shapes = [
        {"batch": (i,), "sample": (rows, i), "weight": (rows, o, i)}[per]
        for o, i in map(np.shape, net.weights)
    ]
    return [rng.random(shape) < keep for shape in shapes]


def arrays_of(net):
    return net.weights + net.biases + net.embedding_weights


def parameters(net):
    return np.concatenate([array.ravel() for array in arrays_of(net)])


def with_parameters(net, flat):
    arrays, matrices = arrays_of(net), len(net.weights)
    parts = np.split(flat, np.cumsum([array.size for array in arrays])[:-1])
    parts = [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]
    end = matrices + len(net.biases)
    return net.replace(
        weights=parts[:matrices], biases=parts[matrices:end], embedding_weights=parts[end:]
    )


def bits(net):
    return parameters(net).tobytes()


def trained(net, data, steps=5, kind=rsg.Trainer, **options):
    trainer = kind(net, **{"learning_rate": 0.1, "seed": 3, **options})
    trainer.run(data, steps)
    return trainer.network


def assert_close(actual, expected, roundings=32, computed_in=None):
    """Equal within this many roundings of the largest value, or of 1."""
    assert actual.dtype == expected.dtype
    scale = max(1, np.abs(expected).max(initial=0)) * np.finfo(computed_in or actual.dtype).eps
    np.testing.assert_allclose(actual, expected, rtol=0, atol=roundings * scale, strict=True)


def run_python(code, timeout=120):
    """Runs code in a fresh interpreter, which must end cleanly. Returns what it printed."""
    source = "import numpy as np, rsgcore as rsg\n" + textwrap.dedent(code)
    done = subprocess.run(
        [sys.executable, "-c", source], capture_output=True, text=True, timeout=timeout, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
