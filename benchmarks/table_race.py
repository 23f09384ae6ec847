"""Test error and CPU seconds on a folder of tables: `rsgcore train` beside boosted trees.

The folder has CSV files, which may be gzipped, and an index.json such as
{"houses": {"target": "price", "task": "values"}, "wine": {"target": "kind", "task": "classes"}}.
Every model is at its defaults, on one thread. Ours starts two processes and reads files, and the
peers get a frame in this process. The error is the root mean square, of the values or of the
classes' probabilities. It needs pandas, and catboost and lightgbm for those peers.
"""

import argparse
import dataclasses
import functools
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ONE_THREAD = dict.fromkeys(("RSG_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


@dataclasses.dataclass(frozen=True)
class Problem:
    x: Any
    y: Any  # values, or class numbers
    new_x: Any
    truth: Any  # values, or a column of 0 and 1 for each class

    @property
    def classes(self) -> bool:
        return bool(self.truth.ndim == 2)


def problem_of(path: Path, target: str, task: str, most_rows: int, in_order: bool) -> Problem:
    """Up to four fifths of the rows train, and the rest test."""
    x = pd.read_csv(path)
    x = x if in_order else x.sample(frac=1, random_state=0)
    y, cut = x.pop(target).to_numpy(), min(most_rows, len(x) * 4 // 5)
    for name in x.select_dtypes(exclude="number"):
        x[name] = x[name].fillna("absent").astype("category")
    if task == "values":
        return Problem(x[:cut], y[:cut].astype(float), x[cut:], y[cut:].astype(float))
    labels, numbers = np.unique(y[:cut], return_inverse=True)
    return Problem(x[:cut], numbers, x[cut:], 1.0 * (y[cut:, None] == labels))


def commands(problem: Problem, effort: str) -> Any:
    task = "classification" if problem.classes else "regression"
    lines = [
        f"train known.csv --target target --task {task} --effort {effort} --seed 0 --out model",
        "predict model new.csv --out predicted.csv",
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        problem.x.assign(target=problem.y).to_csv(folder / "known.csv", index=False)
        problem.new_x.to_csv(folder / "new.csv", index=False)
        for line in lines:
            words, environment = (
                [sys.executable, "-m", "rsgcore", *line.split()],
                os.environ | ONE_THREAD,
            )
            done = subprocess.run(
                words, cwd=folder, env=environment, capture_output=True, text=True, check=False
            )
            if done.returncode:
                raise RuntimeError(done.stderr)
        found = pd.read_csv(folder / "predicted.csv")
    return found.iloc[:, -problem.truth.shape[1] :] if problem.classes else found.iloc[:, -1]


def trees(problem: Problem, library: Any) -> Any:
    if library.__name__ == "catboost":
        kind = library.CatBoostClassifier if problem.classes else library.CatBoostRegressor
        categories = list(problem.x.select_dtypes("category"))
        model = kind(thread_count=1, verbose=0, allow_writing_files=False, cat_features=categories)
    else:
        kind = library.LGBMClassifier if problem.classes else library.LGBMRegressor
        model = kind(n_jobs=1, verbose=-1)
    model.fit(problem.x, problem.y)
    return (model.predict_proba if problem.classes else model.predict)(problem.new_x)


def measured(model: Callable[[Problem], Any], problem: Problem) -> tuple[float, float]:
    before = os.times()
    predicted = np.asarray(model(problem)).reshape(problem.truth.shape)
    seconds = sum(os.times()[:4]) - sum(before[:4])
    return float(np.sqrt(np.mean(np.square(predicted - problem.truth)))), seconds


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--peers", nargs="*", default=["catboost", "lightgbm"], choices=["catboost", "lightgbm"]
    )
    parser.add_argument("--efforts", nargs="*", default=["1"])
    parser.add_argument("--rows", type=int, default=5000, help="the most that train")
    parser.add_argument("--in-order", action="store_true", help="the files are shuffled already")
    given = parser.parse_args(words)
    models = {
        name: functools.partial(trees, library=importlib.import_module(name))
        for name in given.peers
    }
    models |= {f"effort={each}": functools.partial(commands, effort=each) for each in given.efforts}

    print("| Table |", " | ".join(models), "|\n|---" + "|---" * len(models) + "|")
    results = []
    for name, about in json.loads((given.folder / "index.json").read_text()).items():
        (path,) = given.folder.glob(f"{name}.csv*")
        problem = problem_of(path, about["target"], about["task"], given.rows, given.in_order)
        results.append([measured(model, problem) for model in models.values()])
        print(f"| {name} |", *(f"{e:.5g} in {s:.2f} s |" for e, s in results[-1]), flush=True)
    means = np.exp(np.log(results).mean(axis=0))
    print(
        "| Geometric mean, over the first's |",
        *(f"{e:.3f} in {s:.2f} |" for e, s in means / means[0]),
    )


if __name__ == "__main__":
    main()
