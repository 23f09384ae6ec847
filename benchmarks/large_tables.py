"""The time and peak memory of the command line on large tables, beside pandas.

    python benchmarks/large_tables.py

Each case is a process of its own, on one thread, and its fastest round counts. Times are CPU
seconds with start-up. Memory is the peak less that of the same command on a few rows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

COLUMNS, CATEGORIES, FEW_ROWS = 30, 1000, 100
PANDAS = """
import sys, pandas
table = pandas.read_csv(sys.argv[1], sep=sys.argv[2], decimal=sys.argv[3])
table.iloc[:, 0].to_csv(sys.argv[4], index=False)
"""
# A child starts with its parent's peak, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


def measured(rounds: int, *words: object) -> tuple[float, float]:
    """Seconds and megabytes."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, words)]
    options = {"env": os.environ | {"OMP_NUM_THREADS": "1"}, "capture_output": True, "text": True}
    found = [subprocess.run(command, check=True, **options).stdout.split() for _ in range(rounds)]
    return min((float(seconds), float(peak)) for seconds, peak in found)


def write(path: Path, table: pd.DataFrame, delimiter: str = ",", blank: bool = False) -> Path:
    lines = table.to_csv(index=False, sep=delimiter, decimal=".,"[delimiter == ";"]).splitlines()
    if blank:
        lines[500::1000] = [f"\n{line}" for line in lines[500::1000]]
        lines[50] += "\n" + delimiter * (table.shape[1] - 1)
    path.write_text("\n".join(lines) + "\n")
    return path


def run(folder: Path, rows: int, rounds: int) -> None:
    rng, model, out = np.random.default_rng(0), folder / "model", folder / "out.csv"

    def train(path: Path) -> tuple[float, float]:
        flags = f"--target y --out {model} --iterations 100 --seed 0 --threads 1"
        return measured(1, "-m", "rsgcore", "train", path, *flags.split())

    def predict(path: Path) -> tuple[float, float]:
        taken = measured(rounds, "-m", "rsgcore", "predict", model, path, "--out", out, "--force")
        assert out.read_bytes().count(b"\n") == path.read_bytes().count(b"\n")
        return taken

    exact = pd.DataFrame(rng.normal(size=(rows, COLUMNS))).add_prefix("x")
    table, size = exact.round(6), 8 * rows * COLUMNS / 1e6
    few = write(folder / "few.csv", table[:FEW_ROWS].assign(y=table.x0))
    train(few)
    start, idle = predict(few)
    print(
        f"{rows:,} rows of {COLUMNS} numbers, {size:.0f} MB. Start-up: {start:.2f} s, {idle:.0f} MB"
    )
    cases = {
        "plain": (table, ",", False),
        "blank rows": (table, ",", True),
        "decimal commas": (table, ";", False),
        "all 17 digits": (exact, ",", False),
        "gaps": (table.mask(rng.random(table.shape) < 0.02), ",", False),
    }
    times = {}
    for name, (cells, delimiter, blank) in cases.items():
        path = write(folder / "large.csv", cells, delimiter, blank)
        times[name], peak = predict(path)
        theirs, _ = measured(rounds, "-c", PANDAS, path, delimiter, ".,"[delimiter == ";"], out)
        print(
            f"{name:<16}{times[name]:.2f} s, {times[name] / theirs:.2f} of pandas (target 2); "
            f"memory {(peak - idle) / size:.1f} of the numbers (target 4)"
        )
    tenth, _ = predict(write(folder / "tenth.csv", table[: rows // 10]))
    growth = (times["plain"] - start) / max(tenth - start, 0.01)
    print(f"{'ten times':<16}the rows take {growth:.1f} times as long, start-up aside")
    seconds, peak = train(write(folder / "large.csv", table.assign(y=table.x0)))
    print(f"{'train':<16}{seconds:.2f} s; memory {(peak - idle) / size:.1f} of the numbers")

    codes = rng.integers(CATEGORIES, size=rows // 3)
    kinds = pd.DataFrame({"kind": [f"k{code}" for code in codes], "y": np.sin(codes)})
    path = write(folder / "kinds.csv", kinds)
    peaks = [peak - idle for _, peak in (train(path), predict(path))]
    print(
        f"{'categories':<16}{CATEGORIES:,} in {len(codes):,} rows: {peaks[0]:.0f} MB to train, "
        f"{peaks[1]:.0f} MB to predict; a dense matrix is {8e-6 * CATEGORIES * len(codes):.0f} MB"
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), arguments.rows, arguments.rounds)


if __name__ == "__main__":
    main()
