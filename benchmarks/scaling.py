"""How a step's time changes with the keep rate, the number of rows and the length of a run.

    python benchmarks/scaling.py

It uses one thread. The cases of a line take turns, and each one's fastest round counts.
"""

import argparse
import dataclasses
import functools
import time
from collections.abc import Callable, Sequence

import rsgcore as rsg
from workloads import RATE, ROWS, WORKLOADS, Workload

KEEPS = (1.0, 0.8, 0.5, 0.2)
BATCHES = (32, 100, 1024)


def _case(work: Workload, rows: int = ROWS) -> tuple[Callable[[], object], int]:
    trainer = rsg.Trainer(
        work.network(), learning_rate=RATE, batch_size=work.batch, seed=0, threads=1
    )
    return functools.partial(trainer.run, rsg.Dataset(*work.data(rows)), work.steps), work.steps


def _relative_times(cases: Sequence[tuple[Callable[[], object], int]], rounds: int) -> list[float]:
    """Each case's time for a step, as a multiple of the first one's."""
    best = [float("inf")] * len(cases)
    for _ in range(rounds):
        for n, (run, steps) in enumerate(cases):
            start = time.perf_counter()
            run()
            best[n] = min(best[n], (time.perf_counter() - start) / steps)
    return [seconds / best[0] for seconds in best]


def _show(label: str, values: Sequence[float]) -> None:
    print(f"{label:12}", *(f"{value:6.3f}" for value in values), flush=True)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--keep-on", choices=WORKLOADS, default="mnist", help="whose widths")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args(argv)

    base = WORKLOADS[arguments.keep_on]
    _show("keep", KEEPS)
    kept = [dataclasses.replace(base, keep=keep) for keep in KEEPS]
    _show("arithmetic", [work.operations() / kept[0].operations() for work in kept])
    for batch in BATCHES:
        steps = max(1, base.steps * base.batch // batch // 4)
        cases = [_case(dataclasses.replace(work, batch=batch, steps=steps)) for work in kept]
        _show(f"batch {batch}", _relative_times(cases, arguments.rounds))

    print("\nten times the  rows  steps")
    for name in arguments.workloads:
        work = WORKLOADS[name]
        short = dataclasses.replace(work, steps=work.steps // 5)
        long = dataclasses.replace(work, steps=10 * short.steps)
        cases = [_case(short), _case(short, 10 * ROWS), _case(long)]
        _show(name, _relative_times(cases, arguments.rounds)[1:])


if __name__ == "__main__":
    main()
