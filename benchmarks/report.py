"""The table of docs/performance.md and the README's chart, from runs of test_training.py.

    python benchmarks/report.py run.json [more.json ...] --chart docs/images/speed.png

The files come from pytest's --benchmark-json. Each contender's fastest round in any of them counts.
"""

import argparse
import json
import math
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from workloads import WORKLOADS

TITLES = {
    "rsgcore": "rsgcore",
    "reference": "NumPy reference",
    "numpy-gathered": "NumPy, gathered",
    "torch": "PyTorch",
    "torch.compile": "torch.compile",
    "jax": "JAX",
    "scikit-learn": "scikit-learn",
}

Times = dict[str, dict[str, float]]  # microseconds for a step, by workload and contender


def read(paths: Sequence[Path]) -> Times:
    times: Times = {}
    for path in paths:
        for result in json.loads(path.read_text())["benchmarks"]:
            if result["name"].startswith("test_training["):
                step = 1e6 * result["stats"]["min"] / result["extra_info"]["steps"]
                row, peer = times.setdefault(result["params"]["name"], {}), result["params"]["peer"]
                row[peer] = min(step, row.get(peer, math.inf))
    return times


def lead(row: dict[str, float]) -> float:
    """Over the fastest peer that multiplies whole matrices."""
    whole = [step for peer, step in row.items() if peer not in ("rsgcore", "numpy-gathered")]
    return min(whole) / row["rsgcore"]


def _number(step: float) -> str:
    return f"{step:,.{1 if step < 100 else 0}f}"


def table(times: Times) -> str:
    lines = [["Workload", *TITLES.values(), "Lead"], ["---"] + ["--:"] * (len(TITLES) + 1)]
    for name, row in times.items():
        steps = [_number(row[peer]) if peer in row else "" for peer in TITLES]
        lines.append([name, *steps, f"{lead(row):.1f}x"])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def chart(times: Times, caption: str) -> Figure:
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    for place, (name, row) in enumerate(times.items(), start=1):
        work, axes = WORKLOADS[name], figure.add_subplot(2, 3, place)
        peers = sorted(row, key=row.__getitem__, reverse=True)
        steps = [row[peer] for peer in peers]
        colours = ["#1f63b4" if peer == "rsgcore" else "#b4b9c0" for peer in peers]
        bars = axes.barh([TITLES[peer] for peer in peers], steps, color=colours)
        axes.bar_label(bars, [_number(step) for step in steps], padding=3)
        shape = "-".join(map(str, work.widths))
        axes.set_title(f"{shape}\nbatch {work.batch}, keep {work.keep:g}", loc="left", size=10)
        axes.set(xlim=(0, 1.3 * steps[0]), xticks=[])
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.suptitle("Microseconds for a training step (shorter is faster)", weight="bold")
    figure.supxlabel(caption, size=9)
    return figure


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path, help="where to save it")
    parser.add_argument("--caption", default="", help="the machine and the command")
    arguments = parser.parse_args(argv)
    times = read(arguments.runs)
    if not times:
        parser.error("the files hold no result of test_training.py")
    print(table(times))
    if arguments.chart:
        chart(times, arguments.caption).savefig(arguments.chart, dpi=110)


if __name__ == "__main__":
    main()
