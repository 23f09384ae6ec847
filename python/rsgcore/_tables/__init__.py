"""Users' files as examples for a network, and predictions as CSV.

    table = read("iris.csv", Options(decimal=","))
    data = examples(table, ["species"])        # data.x, data.y, data.task, data.notes
    net = Network([data.x.shape[1], 32, data.outputs], metadata=data.metadata, ...)
    new = inputs(read("new.xlsx"), net.metadata)
    text = to_csv(*predictions(net.predict(new.x), net.metadata))

Bad input is a `TableError`, which is a `ValueError`. A path that cannot be opened is an `OSError`,
and a missing extra an `ImportError`. docs/tables.md has the rules, and the metadata's layout.
"""

from .encoding import Examples, Inputs, examples_for, inputs
from .learning import examples
from .options import CHOICES, Limits, Options, TableError
from .reading import SUFFIXES, read
from .table import Table
from .targets import TASKS
from .writing import predictions, to_csv

__all__ = [
    "CHOICES",
    "SUFFIXES",
    "TASKS",
    "Examples",
    "Inputs",
    "Limits",
    "Options",
    "Table",
    "TableError",
    "examples",
    "examples_for",
    "inputs",
    "predictions",
    "read",
    "to_csv",
]
