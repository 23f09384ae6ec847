"""Whether what `fit` claims holds on new rows: its score, its intervals, and the linear floor.

    python benchmarks/honest_scores.py [bias] [intervals] [small] [--seeds 10]

Each prints a table of means over the seeds. `small` needs scikit-learn.
"""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import rsgcore as rsg
from rsgcore._workflow import _members, _reading, _recipe, _splits

NEW_ROWS = 5000
LEVELS = (0.5, 0.8, 0.9, 0.95)
NOISES: dict[str, Callable[[Any, Any, np.random.Generator], Any]] = {
    "None": lambda x, f, rng: f,
    "Even": lambda x, f, rng: rng.normal(f, 1),
    "Grows with an input": lambda x, f, rng: rng.normal(f, 0.1 + 3 * x[:, 5]),
    "Log-normal": lambda x, f, rng: rng.lognormal(f / 5, 0.6),
    "Heavy tails": lambda x, f, rng: f + rng.standard_t(2, len(f)),
}


def friedman(rows: int, rng: np.random.Generator) -> tuple[Any, Any]:
    """Friedman's first function, of ten inputs. Its standard deviation is about 5."""
    x = rng.random((rows, 10))
    bent = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return x, bent + 10 * x[:, 3] + 5 * x[:, 4]


def rms(errors: Any) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def show(label: Sequence[object], runs: Any, form: str) -> None:
    runs = np.array(runs)
    errors = runs.std(axis=0) / np.sqrt(max(1, len(runs) - 1))
    cells = [
        f"{m:{form}} ± {e:{form.lstrip('+')}}"
        for m, e in zip(runs.mean(axis=0), errors, strict=True)
    ]
    print("|", " | ".join([*map(str, label), *cells]), "|", flush=True)


def _bias(signal: int, rows: int, seed: int, effort: float) -> list[float]:
    """Each error is over the true function's on the same rows, which takes out their luck."""
    rng = np.random.default_rng(seed)
    x, f = friedman(rows + NEW_ROWS, rng)
    y = signal * f + (noise := rng.normal(0, 2, len(f)))
    problem = _reading.from_arguments(x[:rows], y[:rows], {})
    folds = _splits.folds(problem, _recipe.members(problem, effort), seed)
    data = rsg.Dataset(problem.x, problem.y)
    jobs = _recipe.jobs(problem, data, folds.splits, effort, seed, "cpu")
    members = _members.trained(jobs[: folds.count], data, progress=False)
    model = rsg.fit(x[:rows], y[:rows], effort=effort, seed=seed)
    held = [rms(folds.every.outputs(members, problem.x) - problem.y), model.score["rmse"]]
    new = [rms([net.predict(x[rows:])[:, 0] - y[rows:] for net in members])]
    new.append(model.evaluate(x[rows:], y[rows:])["rmse"])
    return [
        100 * (a / b * rms(noise[rows:]) / rms(noise[:rows]) - 1)
        for a, b in zip(held, new, strict=True)
    ]


def bias(seeds: range, effort: float) -> None:
    print("| Target | Rows | Best passes, on the rows that chose them | The model's score |")
    for signal, name in enumerate(["Noise alone", "Friedman's"]):
        for rows in (100, 300, 2500):
            show([name, f"{rows:,}"], [_bias(signal, rows, seed, effort) for seed in seeds], "+.1f")


def intervals(seeds: range, effort: float) -> None:
    print("| Noise |", " | ".join(f"{level:.0%}" for level in LEVELS), "|")
    for name, noisy in NOISES.items():
        runs = []
        for seed in seeds:
            x, f = friedman(1000 + NEW_ROWS, rng := np.random.default_rng(seed))
            y = noisy(x, f, rng)
            model, x, y = rsg.fit(x[:1000], y[:1000], effort=effort, seed=seed), x[1000:], y[1000:]
            ends = [model.interval(x, level) for level in LEVELS]
            runs.append([100 * np.mean((low <= y) & (y <= high)) for low, high in ends])
        show([name], runs, ".1f")


def small(seeds: range, effort: float) -> None:
    from sklearn import datasets, linear_model, pipeline, preprocessing

    x = (rng := np.random.default_rng(0)).normal(size=(2000, 50))
    y = x @ rng.normal(size=50) + rng.normal(0, 3, 2000)
    tables = {
        "Diabetes": datasets.load_diabetes(return_X_y=True),
        "Breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "Wine": datasets.load_wine(return_X_y=True),
        "Digits": datasets.load_digits(return_X_y=True),
        "Linear values": (x, y),
        "Linear classes": (x, (y > 0).astype(int)),
    }
    print("| Table | Rows | Error over the linear model's |")
    for name, (x, y) in tables.items():
        rows, classes, runs = min(300, 2 * len(y) // 3), y.dtype.kind == "i", []
        for seed in seeds:
            known, new = np.split(np.random.default_rng(seed).permutation(len(y)), [rows])
            linear = (
                linear_model.LogisticRegression(max_iter=500) if classes else linear_model.Ridge()
            )
            peer = pipeline.make_pipeline(preprocessing.StandardScaler(), linear)
            task = "classification" if classes else "regression"
            models = [rsg.fit(x[known], y[known], task=task, effort=effort, seed=seed)]
            truth = np.eye(y.max() + 1)[y[new]] if classes else y[new]
            ours, theirs = (
                rms((each.predict_proba if classes else each.predict)(x[new]) - truth)
                for each in (*models, peer.fit(x[known], y[known]))
            )
            runs.append([ours / theirs])
        show([name, rows], runs, ".2f")


def main(argv: Sequence[str] | None = None) -> None:
    parts = {part.__name__: part for part in (bias, intervals, small)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--effort", type=float, default=1)
    arguments = parser.parse_args(argv)
    for name in arguments.parts:
        parts[name](range(arguments.seeds), arguments.effort)


if __name__ == "__main__":
    main()
