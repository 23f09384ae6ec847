"""Test error against CPU seconds on smooth functions, for `solve` and its peers.

    OMP_NUM_THREADS=1 taskset -c 0 python benchmarks/surrogates.py --chart docs/images/solve.png

All start from the same weights. The last two peers need PyTorch, and JAX with SciPy. The error is
that of the last network that was ready within the time.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import rsgcore as rsg
from surrogate_problems import PROBLEMS, Problem
from workloads import Array

clock = time.process_time
Trace = Iterator[tuple[float, rsg.Network]]  # seconds, and the network after them
Curve = list[tuple[float, float]]


def _with_layers(net: rsg.Network, arrays: Sequence[Array]) -> rsg.Network:
    return net.replace(weights=arrays[: len(net.weights)], biases=arrays[len(net.weights) :])


def solve(problem: Problem, seconds: float) -> Trace:
    seen, start = [], clock()

    def keep(iterate: Any, _: object) -> bool:
        seen.append((clock() - start, iterate.network))
        return seen[-1][0] > seconds

    data = rsg.Dataset(problem.x, problem.y, jacobian=problem.slopes)
    run = rsg.solve(problem.net, data, callback=keep, seed=0, threads=1)
    yield from [*seen[:-1], (clock() - start, run.network)]


def adam(problem: Problem, seconds: float) -> Trace:
    """In float32 under a cosine, so each point is a run of its own."""
    net = problem.net.replace(dtype="float32")
    data = rsg.Dataset(np.float32(problem.x), np.float32(problem.y), jacobian=problem.slopes)
    options = {"optimizer": rsg.optimizers.Adam(0.9, 0.99), "batch_size": 64, "threads": 1}
    steps = 100
    for share in (0.05, 0.25, 0.97, None):
        start, cosine = clock(), rsg.schedules.Cosine(steps)
        length = {"iterations": steps, "record_every": steps, "schedule": cosine}
        run = rsg.train(net, data, learning_rate=0.005, seed=0, **length, **options)
        taken = clock() - start
        yield taken, run.network
        steps = max(1, int(steps * (share or 0) * seconds / taken))


def lbfgs(problem: Problem, seconds: float) -> Trace:
    import torch

    model, y = problem.net.to_torch(), torch.tensor(problem.y)
    x = torch.tensor(problem.x, requires_grad=problem.slopes is not None)
    never = {"tolerance_grad": 0, "tolerance_change": 0}
    optimizer = torch.optim.LBFGS(
        model.parameters(), max_iter=10, history_size=50, line_search_fn="strong_wolfe", **never
    )

    def closure() -> Any:
        optimizer.zero_grad()
        outputs = model(x)
        loss = (outputs - y).square().sum()
        for output in range(y.shape[1] if x.requires_grad else 0):
            (slopes,) = torch.autograd.grad(outputs[:, output].sum(), x, create_graph=True)
            loss = loss + (slopes - torch.tensor(problem.slopes[:, output])).square().sum()
        loss.backward()
        return loss

    spent = 0.0
    while spent < seconds:
        start = clock()
        optimizer.step(closure)
        spent += clock() - start
        arrays = [each.detach().numpy() for each in model.parameters()]
        yield spent, _with_layers(problem.net, arrays[::2] + arrays[1::2])


def marquardt(problem: Problem, seconds: float) -> Trace:
    """Jacobians by compiled JAX, and the rest by BLAS and LAPACK. Compiling is not counted."""
    import jax
    import scipy.linalg
    from jax.flatten_util import ravel_pytree

    jax.config.update("jax_enable_x64", True)
    point, unravel = ravel_pytree(list(problem.net.weights + problem.net.biases))
    if len(point) * problem.y.size > 1e8:  # its Jacobian is whole
        return

    def predict(flat: Any, row: Any) -> Any:
        first, second, last, *biases = unravel(flat)
        return (
            last @ jax.nn.tanh(second @ jax.nn.tanh(first @ row + biases[0]) + biases[1])
            + biases[2]
        )

    def errors(flat: Any, row: Any, target: Any, slopes: Any) -> Any:
        more = [] if slopes is None else [(jax.jacrev(predict, 1)(flat, row) - slopes).ravel()]
        return jax.numpy.concatenate([predict(flat, row) - target, *more])

    def on_all_rows(function: Any) -> Callable[[Array], Array]:
        compiled = jax.jit(jax.vmap(function, (None, 0, 0, 0)))
        return lambda flat: np.asarray(compiled(flat, problem.x, problem.y, problem.slopes))

    errors_at, jacobian_at = on_all_rows(errors), on_all_rows(jax.jacrev(errors))
    point, damping, spent = np.asarray(point), 1.0, 0.0
    residuals, _ = errors_at(point).ravel(), jacobian_at(point)
    while spent < seconds and damping < 1e12:
        start = clock()
        jacobian = jacobian_at(point).reshape(len(residuals), -1)
        gram, gradient = scipy.linalg.blas.dsyrk(1, jacobian.T), residuals @ jacobian
        while damping < 1e12:
            _, move, failed = scipy.linalg.lapack.dposv(
                gram + damping * np.eye(len(point)), gradient
            )
            tried = errors_at(point - move).ravel()
            if not failed and tried @ tried < residuals @ residuals:
                point, residuals, damping = point - move, tried, damping / 3
                break
            damping *= 2
        spent += clock() - start
        yield spent, _with_layers(problem.net, [np.asarray(each) for each in unravel(point)])


METHODS: dict[str, tuple[Callable[[Problem, float], Trace], str, str]] = {
    "solve": (solve, "rsgcore, solve", "#1f63b4"),
    "adam": (adam, "rsgcore, Adam", "#8fb8e6"),
    "lbfgs": (lbfgs, "PyTorch, L-BFGS", "#d9822b"),
    "marquardt": (marquardt, "Levenberg-Marquardt on JAX", "#6b7078"),
}


def curve(method: str, problem: Problem, seconds: float) -> Curve:
    trace = list(METHODS[method][0](problem, seconds))
    trace = [point for point in trace if point[0] <= 1.05 * seconds] or trace[:1]
    return [(taken, problem.error(net)) for taken, net in trace[::-1][:: 1 + len(trace) // 80]][
        ::-1
    ]


def iteration_rate(iterations: int) -> str:
    """Only the Gram matrix and one factor are counted as work, but all the time is counted."""
    problem = PROBLEMS["borehole"]()
    weights = sum(array.size for array in problem.net.weights + problem.net.biases)
    start = clock()
    rsg.solve(problem.net, problem.x, problem.y, iterations=iterations, threads=1)
    taken = (clock() - start) / iterations
    rate = (len(problem.x) + weights / 3) * weights**2 / taken / 1e9
    return f"An iteration on the borehole takes {1e3 * taken:.1f} ms, at {rate:.0f} GFLOP/s"


def chart(curves: dict[str, dict[str, Curve]]) -> Figure:
    figure, lines = Figure(figsize=(10, 5.6), layout="constrained"), {}
    for place, (name, row) in enumerate(curves.items(), start=1):
        axes = figure.add_subplot(2, 3, place)
        for method, points in row.items():
            _, title, colour = METHODS[method]
            if points:
                (lines[title],) = axes.semilogy(
                    *np.transpose(points), "-o", c=colour, markevery=[-1]
                )
        axes.set_title(name, loc="left", size=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("CPU seconds on one core", size=10)
    figure.supylabel("Test error over the targets' standard deviation", size=10)
    return figure


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--chart", type=Path, help="where to save it")
    arguments = parser.parse_args(argv)
    curves = {}
    print(f"| Problem | {' | '.join(METHODS[method][1] for method in arguments.methods)} |")
    for name in arguments.problems:
        problem = PROBLEMS[name]()
        curves[name] = row = {m: curve(m, problem, arguments.seconds) for m in arguments.methods}
        cells = ["{1:.1e} ({0:.1f} s)".format(*each[-1]) if each else "" for each in row.values()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(iteration_rate(1 + int(10 * arguments.seconds)))
    if arguments.chart:
        chart(curves).savefig(arguments.chart, dpi=110)


if __name__ == "__main__":
    main()
