"""Running the command line in this process, on small tables."""

import csv
import io
import json
import re

import numpy as np

import rsgcore as rsg
from rsgcore import cli
from rsgcore.cli import _train

TRAIN = ("train", "trees.csv", "--target", "kind", "--out", "model")
QUICK = ("--hidden", "8", "--iterations", "60", "--learning-rate", "0.02")
NAMES = ["width", "height", "mass"]
KINDS = np.array(["ash", "birch", "cedar"])


def write(path, header, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


def trees(rows=100, seed=0):
    """Columns of very different scales, class numbers that follow them, and a value that does."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 3))
    x = (z * [1, 50, 0.01] + [0, 1000, 3]).round(5)
    return x, (z * [1.5, 1, 1]).argmax(axis=1), (500 + 80 * z[:, 0] - 30 * z[:, 1]).round(3)


def write_trees(path, x, y):
    target = KINDS[y] if y.dtype.kind == "i" else y
    return write(path, [*NAMES, "kind"], [[*row, own] for row, own in zip(x, target, strict=True)])


def spy_on_train(monkeypatch):
    """The arguments that reach `train`."""
    seen = []

    def spy(net, data, **options):
        seen.append({"net": net, "data": data, **options})
        return rsg.train(net, data, **options)

    monkeypatch.setattr(_train, "train", spy)
    return seen


def rows_of(data):
    rows = data._core.rows()
    return data._x[rows], data._y[rows]


def _not_json(word):
    raise AssertionError(f"{word} is not JSON")


class Shell:
    def __init__(self, capsys):
        self._capsys = capsys

    def status(self, *words):
        try:
            status = cli.main([str(word) for word in words])
        except SystemExit as ended:
            status = ended.code
        self.out, self.err = self._capsys.readouterr()
        return status

    def text(self, *words):
        assert self.status(*words) == 0, self.err
        return self.out

    def json(self, *words):
        return json.loads(self.text(*words, "--json"), parse_constant=_not_json)

    def csv(self, *words):
        return list(csv.reader(io.StringIO(self.text(*words))))

    def train(self, *flags):
        return self.json(*TRAIN, *QUICK, "--seed", 0, *flags)

    def refusal(self, *words):
        """The one line that a failure prints."""
        assert self.status(*words) in (1, 2)
        assert self.out == ""
        assert re.fullmatch(r"rsgcore: .+\n", self.err), self.err
        return self.err


def in_folder(tmp_path, monkeypatch, capsys):
    """A shell in an empty folder, but for trees.csv."""
    monkeypatch.chdir(tmp_path)
    write_trees("trees.csv", *trees()[:2])
    return Shell(capsys)
