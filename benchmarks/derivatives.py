"""Products, Jacobians and steps on slopes, beside compiled JAX and NumPy on one core.

    OPENBLAS_NUM_THREADS=1 taskset -c 0 python benchmarks/derivatives.py

The networks have tanh units and are of float32. The contenders take turns, and each figure is the
median of the rounds, in microseconds of CPU time for a call from Python. JAX's arrays are its own.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import rsgcore as rsg

SHAPES = ([8, 20, 20, 1], [64, 128, 128, 64])
RATE = 1e-4
Calls = dict[str, Callable[[], Any]]


def ours(net: rsg.Network, x: Any, v: Any, u: Any, slopes: Any) -> Calls:
    trainer = rsg.Trainer(net, learning_rate=RATE, optimizer="adam", batch_size=len(x), seed=0)
    data = rsg.Dataset(x, u, jacobian=slopes)
    return {
        "predict": lambda: net.predict(x),
        "jvp": lambda: net.jvp(x, v),
        "vjp": lambda: net.vjp(x, u),
        "jacobian": lambda: net.jacobian(x),
        "slope step": lambda: trainer.step(data),
    }


def by_jax(net: rsg.Network, *arrays: Any) -> Calls:
    import jax
    import jax.numpy as jnp

    x, v, u, slopes = map(jnp.asarray, arrays)
    layers = [
        (jnp.asarray(w.T), jnp.asarray(b)) for w, b in zip(net.weights, net.biases, strict=True)
    ]
    differentiate = jax.jacrev if net.widths[-1] <= net.widths[0] else jax.jacfwd

    def predict(layers: Any, x: Any) -> Any:
        for weights, biases in layers[:-1]:
            x = jnp.tanh(x @ weights + biases)
        return x @ layers[-1][0] + layers[-1][1]

    jacobian = jax.vmap(differentiate(predict, 1), (None, 0))

    def loss(layers: Any, x: Any, y: Any, slopes: Any) -> Any:
        errors = predict(layers, x) - y, jacobian(layers, x) - slopes
        return sum(jnp.square(each).sum() for each in errors) / len(x)

    @jax.jit
    def adam(state: Any, *rows: Any) -> Any:
        layers, first, second, count = state
        value, gradient = jax.value_and_grad(loss)(layers, *rows)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, second, gradient)
        rate, root = RATE / (1 - 0.9**count), jnp.sqrt(1 - 0.999**count)
        layers = jax.tree.map(
            lambda w, m, s: w - rate * m / (jnp.sqrt(s) / root + 1e-8), layers, first, second
        )
        return (layers, first, second, count + 1), value

    zeros = jax.tree.map(jnp.zeros_like, layers)
    state = [(layers, zeros, zeros, jnp.float32(1))]

    def step() -> Any:
        state[0], value = adam(state[0], x, u, slopes)
        return value.block_until_ready()

    def compiled(function: Any, *more: Any) -> Callable[[], Any]:
        jitted = jax.jit(function)
        return lambda: jitted(layers, x, *more).block_until_ready()

    return {
        "predict": compiled(predict),
        "jvp": compiled(lambda p, x, v: jax.jvp(lambda x: predict(p, x), (x,), (v,))[1], v),
        "vjp": compiled(lambda p, x, u: jax.vjp(lambda x: predict(p, x), x)[1](u)[0], u),
        "jacobian": compiled(jacobian),
        "slope step": step,
    }


def by_numpy(net: rsg.Network, x: Any) -> Callable[[], Any]:
    (first, second, third), biases, row = net.weights, net.biases, x[0]

    def jacobian() -> Any:
        below = np.tanh(first @ row + biases[0])
        above = np.tanh(second @ below + biases[1])
        return (third * (1 - above**2) @ second) * (1 - below**2) @ first

    return jacobian


def microseconds(calls: Sequence[Callable[[], Any]], rounds: int) -> list[float]:
    """They must agree, and their first call is not timed."""
    expected, *others = (np.ravel(call()) for call in calls)
    for result in others:
        np.testing.assert_allclose(result, expected, atol=1e-4 * abs(expected).max())

    def timed(call: Callable[[], Any], count: int) -> float:
        start = time.process_time()
        for _ in range(count):
            call()
        return (time.process_time() - start) / count

    count = max(1, round(0.02 / max(timed(calls[-1], 1), 1e-5)))
    table = [[timed(call, count) for call in calls] for _ in range(rounds)]
    return [1e6 * statistics.median(column) for column in zip(*table, strict=True)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 1000])
    parser.add_argument("--rounds", type=int, default=7)
    options, rng = parser.parse_args(arguments), np.random.default_rng(0)
    print("| Network | Rows | Call | rsgcore | JAX | NumPy |\n|---|---|---|---|---|---|")
    for widths in SHAPES:
        net = rsg.Network(widths, activation="tanh", output="linear", seed=0)
        for rows in options.rows:
            shapes = [widths[:1], widths[:1], widths[-1:], [widths[-1], widths[0]]]
            arrays = [rng.standard_normal((rows, *shape), np.float32) for shape in shapes]
            theirs = by_jax(net, *arrays)
            for name, call in ours(net, *arrays).items():
                plain = [by_numpy(net, arrays[0])] if (name, rows) == ("jacobian", 1) else []
                times = microseconds([call, theirs[name], *plain], options.rounds)
                cells = [*(f"{each:,.1f}" for each in times), ""][:3]
                print("|", " | ".join(["-".join(map(str, widths)), str(rows), name, *cells]), "|")


if __name__ == "__main__":
    main()
