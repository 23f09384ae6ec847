"""A small table, in the forms that its tests need."""

import csv
import io

import numpy as np

from rsgcore import _tables

NAMES = ["sepal length", "income", "change", "city", "species"]
ROWS = [
    [5.1, 1234.5, -3, "Zürich", "setosa"],
    [4.9, 980.25, 12, "Oslo", "virginica"],
    [6.0, 45000.0, 0, "Zürich", "rosé"],
    [7.25, 2100.75, -8, "St. John's", "setosa"],
    [5.5, 1500000.5, 7, "Oslo", "rosé"],
    [6.3, 310.0, 1, "Oslo", "virginica"],
    [4.4, 77.5, 2, "St. John's", "setosa"],
]
CITIES, LABELS = ["Oslo", "St. John's", "Zürich"], ["rosé", "setosa", "virginica"]
X = np.array([[*row[:3], *(row[3] == city for city in CITIES)] for row in ROWS], float)
Y = np.array([LABELS.index(row[4]) for row in ROWS])


def text(rows=ROWS, names=NAMES, number=str, **dialect):
    file = io.StringIO()
    cells = [[number(cell) if isinstance(cell, float) else cell for cell in row] for row in rows]
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows([names, *cells])
    return file.getvalue()


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return _tables.read(content, _tables.Options(**options), name="t.csv")


def learn(content, target="y", task=None, **options):
    return _tables.examples(read(content, **options), [target], task=task)


def column(cells, delimiter=",", **options):
    """Examples whose one column of inputs, a, has these cells."""
    rows = [[cell, "pq"[i % 2]] for i, cell in enumerate(cells)]
    return learn(text(rows, ["a", "y"], delimiter=delimiter), **options)


def assert_clean(found):
    np.testing.assert_array_equal(found.x, X)
    np.testing.assert_array_equal(found.y, Y)
    assert found.labels == LABELS


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()
