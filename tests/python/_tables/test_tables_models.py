"""Targets, the description in a model's metadata, and predictions as CSV."""

import csv
import io

import numpy as np
import pyarrow as pa
import pytest

import rsgcore as rsg
from rsgcore import _tables
from rsgcore._tables import TableError, writing
from tables import CITIES, LABELS, NAMES, ROWS, X, Y, column, learn, read, saved, text

# As released: models in users' hands have this layout.
METADATA = {
    "columns": NAMES[:4],
    "encodings": {"city": {"type": "category", "categories": CITIES}},
    "means": X.mean(axis=0).tolist(),
    "targets": ["species"],
    "labels": LABELS,
}


def target(cells, **options):
    return learn(text([[i / 4, cell] for i, cell in enumerate(cells)], ["a", "y"]), **options)


def inputs(content, metadata=METADATA, **options):
    return _tables.inputs(read(content, **options), metadata)


def test_the_description_survives_a_model_file():
    net = rsg.Network([6, 3], metadata=learn(text(), "species").metadata)
    stored = dict(rsg.load(net.to_bytes()).metadata)
    assert stored.pop("reading") == {"na": [], "decimal": "."}
    assert stored == METADATA | {"means": pytest.approx(METADATA["means"], rel=1e-14)}


@pytest.mark.parametrize(
    ("cells", "options", "labels"),
    [
        (["NA", "EU", "NA"], {}, ["EU", "NA"]),
        (["007", "7", "07"], {}, ["007", "07", "7"]),
        (["10", "9", "-1", "9.0", "10", "-1"], {}, [-1, 9, 10]),
        (["True", "FALSE", "TRUE", "True"], {}, ["FALSE", "True"]),
        (["Aa", "AA", "aa"], {}, ["AA", "Aa", "aa"]),
        (["cat", "Cat", "cat", "dog"], {}, ["cat", "dog"]),
        (["cat", "Cat", "cat", "dog"], {"text": ["y"]}, ["Cat", "cat", "dog"]),
        (["0", "1", "NA"], {"text": ["y"]}, ["0", "1", "NA"]),
        (["1", "2", "3+"], {"task": "classification"}, ["1", "2", "3+"]),
        (["0.5", "1.5"], {"task": "classification"}, [0.5, 1.5]),
        ([2**60, 2**60 + 1], {}, [str(2**60), str(2**60 + 1)]),
    ],
)
def test_labels_keep_their_meaning(cells, options, labels):
    found = target(cells, **options)
    assert (found.task, found.labels) == ("classification", labels)
    for cell, code in zip(map(str, cells), found.y, strict=True):
        assert str(labels[code]).lower() == cell.lower().removesuffix(".0")


@pytest.mark.parametrize(
    ("values", "task"), [([0.5, 1, 1], None), ([*range(30)] * 2, None), ([0, 1, 1], "regression")]
)
def test_values_make_a_regression(values, task):
    found = target(values, task=task)
    assert (found.task, found.outputs, found.y[:, 0].tolist()) == ("regression", 1, values)


def test_several_targets_are_values_in_the_order_given():
    found = _tables.examples(read(text(), ignore=["species"]), ["CHANGE", "income"])
    np.testing.assert_array_equal(found.y, X[:, [2, 1]])
    np.testing.assert_array_equal(found.x, X[:, [0, 3, 4, 5]])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "high"], "row 4, column 'y'.*--task classification"),
        (["p", "p"], "the one class 'p'"),
        ([f"n{i}" for i in range(30)], "30 different texts.*--task"),
    ],
)
def test_doubtful_targets_are_refused(cells, message):
    with pytest.raises(TableError, match=message):
        target(cells)


def test_labels_from_another_file_are_not_left_among_the_inputs():
    labels = read("Species\n" + "\n".join(row[4] for row in ROWS))
    np.testing.assert_array_equal(_tables.examples(read(text()), labels=labels).x, X)


def test_a_class_goes_with_its_last_row():
    found = learn("a,y\n1,p\n,q\n3,r\n", missing="drop")
    assert (found.labels, found.y.tolist(), found.rows.tolist()) == (["p", "r"], [0, 1], [0, 2])


def test_columns_are_found_in_any_order_and_spelling():
    names = ["Species", " CITY", "change ", "Income", "Sepal_Length", "remark"]
    content = text([[*row[::-1], ""] for row in ROWS], names, delimiter="\t")
    np.testing.assert_array_equal(inputs(content).x, X)
    np.testing.assert_array_equal(_tables.examples_for(read(content), METADATA).y, Y)


def test_one_row_is_encoded_as_in_training():
    assert inputs("sepal length,income,change,city\n1,2,3,zürich").x.tolist() == [
        [1, 2, 3, 0, 0, 1]
    ]


def test_codes_are_found_after_a_spreadsheet_dropped_their_zeros():
    metadata = column(["007", "010"], text=["a"]).metadata
    assert inputs("a\n10\n7\n'007\n", metadata).x.tolist() == [[0, 1], [1, 0], [1, 0]]


def test_names_that_differ_in_case_alone_are_not_mixed_up():
    metadata = learn("t,T,y\n1,2,p\n3,5,q\n").metadata
    assert inputs("T,t\n8,9\n", metadata).x.tolist() == [[9, 8]]
    with pytest.raises(TableError, match="lacks the column 't'"):
        inputs("T,u\n8,9\n", metadata)


def test_absent_columns_are_listed():
    with pytest.raises(TableError, match=r"lacks the columns 'income', 'city'.*'town'"):
        inputs("sepal length,change,town\n1,2,Oslo\n")
    with pytest.raises(TableError, match="needs the column 'city', which --ignore names"):
        inputs(text(), ignore=["city"])


def test_an_unseen_category_gets_the_means_unless_it_is_to_be_refused():
    content = text([ROWS[0], [1, 2, 3, "Lima", ""]])
    with pytest.raises(TableError, match=r"row 3, column 'city': 'Lima'.*--unseen ignore"):
        inputs(content, unseen="error")
    found = inputs(content)
    assert found.x[1].tolist() == [1, 2, 3, 3 / 7, 2 / 7, 2 / 7]
    assert "'Lima' is new" in found.notes[0]


def test_an_unseen_label_is_refused():
    with pytest.raises(TableError, match="row 2, column 'species': 'iris' is not among"):
        _tables.examples_for(read(text([[1, 2, 3, "Oslo", "iris"]])), METADATA)


def test_a_gap_is_filled_from_training_and_not_from_the_rows_beside_it():
    content = text([["", 2, 3, "Oslo", ""], [100, 2, 3, "Oslo", ""]])
    assert inputs(content, missing="fill").x[0, 0] == X[:, 0].mean()
    assert inputs(content, missing="drop").rows.tolist() == [1]
    with pytest.raises(TableError, match="no means"):
        inputs(content, METADATA | {"means": []}, missing="fill")


def test_without_names_columns_are_taken_in_order():
    metadata = learn("p,1,5\nq,3,4\n", "1").metadata
    for content in ("p,7,9\n", "7,9\n", "u,v\n7,9\n", saved(np.save, [[7, 9]])):
        assert inputs(content, metadata).x.tolist() == [[7, 9]]
    with pytest.raises(TableError, match=r"4 columns.*needs 2.*--ignore"):
        inputs("1,5,7,9\n", metadata)
    with pytest.raises(TableError, match=r"2 columns.*needs 3"):
        _tables.inputs(read("7,9\n"), {}, width=3)


@pytest.mark.parametrize("change", [{"columns": "abc"}, {"encodings": {"city": {"type": "hash"}}}])
def test_metadata_of_another_layout_is_refused(change):
    with pytest.raises(TableError, match="the model"):
        inputs(text(), METADATA | change)


def written(columns):
    return b"".join(writing.to_csv(columns)).decode()


def test_predictions_come_first_and_keep_their_digits():
    text = written(writing.predictions(np.array([[0.1, 0.7, 0.2]], np.float32), METADATA))
    assert text == "species,p(rosé),p(setosa),p(virginica)\nsetosa,0.1,0.7,0.2\n"
    text = written(writing.predictions(np.array([[0.75]]), {"labels": [3, 5]}))
    assert text == "prediction,p(3),p(5)\n5,0.25,0.75\n"
    assert written(writing.predictions(np.array([[-1 / 3]]), {})) == f"prediction\n{-1 / 3}\n"


def cells_written(cell):
    text = written([(cell, pa.array([cell])), ("n", pa.array([-1.5]))])
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize(
    "label",
    [
        *("setosa", "NA", "a, b", 'say "x"', "two\nlines", "C++", "-1", "0.5", "+", "<=50K", "é"),
        *("'a", "007", "1e5", "10-19", "MARCH1", "-7.50", "2024-01-31"),
    ],
)
def test_ordinary_labels_are_written_as_they_are(label):
    assert cells_written(label) == [[label, "n"], [label, "-1.5"]]


@pytest.mark.parametrize(
    "label",
    ["=1+1", "+A1", "-A1", "@A1", " =A1", "\t1", "\uff1dA1", "-1+1"],
)
def test_labels_that_a_spreadsheet_would_run_get_an_apostrophe(label):
    assert cells_written(label) == [["'" + label, "n"], ["'" + label, "-1.5"]]


def test_no_formula_starts_where_semicolons_separate():
    text = written([("n", pa.array(["a;=1+1"]))])
    assert not any(cell.startswith("=") for cell in text.split(";"))
