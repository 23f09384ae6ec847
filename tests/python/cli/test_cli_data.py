"""What the commands make of weights, gaps, several files, empty tables and older models."""

import csv
from pathlib import Path

import numpy as np
import pytest

import rsgcore as rsg
from commands import KINDS, NAMES, QUICK, rows_of, trees, write

X, Y, _ = trees()
VERSIONS = sorted((Path(__file__).parents[2] / "fixtures").glob("v*"))


def write_weighted(path, x, y, weights):
    rows = [[w, *row, KINDS[own]] for row, own, w in zip(x, y, weights, strict=True)]
    write(path, ["w", *NAMES, "kind"], rows)


def test_a_column_of_weights_gives_the_bits_of_a_weighted_data_set(shell):
    weights, watched = np.arange(100) % 4, (*trees(30, seed=1)[:2], 1 + np.arange(30))
    write_weighted("trees.csv", X, Y, weights)
    write_weighted("watched.csv", *watched)
    flags = "--sample-weight W --test 0 --validation watched.csv --weight-decay 0 --record-every 6"
    result = shell.train(*flags.split())
    assert "25 rows of weight 0" in shell.err
    data = rsg.Dataset(X[weights > 0], Y[weights > 0], weights[weights > 0])
    start = rsg.Network([3, 8, 3], activation="relu", output="softmax", keep=[1, 0.8], seed=0)
    options = {"learning_rate": 0.02, "optimizer": "adam", "batch_size": 32, "seed": 0}
    watching = {"validation": rsg.Dataset(*watched), "patience": 30, "record_every": 6}
    run = rsg.train(start.standardized(data), data, iterations=60, **options, **watching)
    assert rsg.load("model").replace(metadata=None).to_bytes() == run.network.to_bytes()
    assert result["history"]["validation_loss"] == run.history.validation_loss.tolist()


def test_held_out_rows_keep_their_own_weights(shell, calls):
    write_weighted("trees.csv", X, Y, X[:, 1])
    shell.train("--sample-weight", "w")
    watched = calls[0]["validation"]
    np.testing.assert_array_equal(watched._weight, watched._x[:, 1])


def test_bounds_makes_a_weighted_run_again(shell):
    weights = 1 + np.arange(100) % 4
    write_weighted("trees.csv", X, Y, weights)
    flags = "--hidden none --output sigmoid --optimizer sgd --stopping uniform --test 0"
    shell.train("--sample-weight", "w", *flags.split())
    data = rsg.Dataset(X, Y, weights)
    options = {"iterations": 60, "learning_rate": 0.02, "batch_size": 32, "seed": 0}
    start, stopping = rsg.Network([3, 3], seed=0).standardized(data), rsg.stopping.Uniform()
    report = rsg.bounds.report(start, data, repeats=1, stopping=stopping, **options)
    again = shell.json("bounds", "model", "trees.csv", "--repeats", 1)
    assert again["observed"] == list(report.observed)


def test_gaps_are_filled_from_the_training_rows_alone(shell, calls):
    gap = np.arange(100) % 3 == 0
    rows = [["" if gap[i] else X[i, 0], *X[i, 1:], KINDS[Y[i]]] for i in range(100)]
    write("trees.csv", [*NAMES, "kind"], rows)
    shell.train()
    x = rows_of(calls[0]["data"])[0]
    trained = np.isin(X[:, 1], x[:, 2])
    mean = X[trained & ~gap, 0].mean()
    assert mean != pytest.approx(X[~gap, 0].mean())
    assert x[:, 0] == pytest.approx(np.where(gap, mean, X[:, 0])[trained])
    assert rsg.load("model").metadata["means"] == pytest.approx(
        [mean, gap[trained].mean(), *X[trained, 1:].mean(0)]
    )


def test_a_flag_serves_the_files_that_it_suits(shell):
    write("x.csv", NAMES, X)
    write("y.csv", [Y[0]], Y[1:, None])
    np.save("x.npy", X)
    np.save("y.npy", Y)
    words, models = ["--out", "model", "--seed", 0, *QUICK], set()
    for files in (
        "x.npy --labels y.npy",
        "x.npy --labels y.csv --header 0",
        "x.csv --labels y.npy --header 1 --delimiter ,",
    ):
        shell.text("train", *files.split(), *words)
        models.add(rsg.load("model").replace(metadata=None).to_bytes())
    assert "--header does not apply to y.npy" in shell.err
    assert len(models) == 1
    assert "does not apply" in shell.refusal("predict", "model", "x.npy", "--header", 1)
    cause = shell.refusal("train", "x.csv", "--labels", "y.npy", "--skip", 7, *words)
    assert "from their labels" in cause


def test_a_row_that_is_skipped_in_a_second_file_gets_a_note(shell):
    Path("test.csv").write_bytes(Path("trees.csv").read_bytes())
    assert shell.train("--test", "test.csv", "--skip", 7)["rows"]["test"] == 99
    assert "test.csv: --skip leaves out row 7" in shell.err


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_header_alone_gives_a_header_alone(shell, kind):
    shell.train()
    if kind == "csv":
        write("none", ["id", *NAMES], [])
    else:
        arrow, parquet = (pytest.importorskip(name) for name in ("pyarrow", "pyarrow.parquet"))
        columns = {"id": arrow.array([], "string")} | dict.fromkeys(NAMES, np.empty(0))
        parquet.write_table(arrow.table(columns), "none")
    header = ["kind", "p(ash)", "p(birch)", "p(cedar)", "id"]
    assert shell.csv("predict", "model", "none", "--copy", "id") == [header]
    assert shell.json("predict", "model", "none") == {"columns": header[:-1], "rows": []}
    assert "none" in shell.refusal("train", "none", "--target", "mass", "--out", "other")


def test_a_single_row_of_words_is_not_lost_as_a_header(shell):
    encodings = {"1": {"type": "category", "categories": ["blue", "red"]}}
    metadata = {"columns": ["1"], "encodings": encodings, "numbered": True}
    rsg.Network([2, 1], seed=0, metadata=metadata).save("model")
    Path("one.csv").write_text("red\n")
    assert "--header 0" in shell.refusal("predict", "model", "one.csv")
    assert len(shell.csv("predict", "model", "one.csv", "--header", 0)) == 2


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_the_model_of_every_version_keeps_its_predictions_and_its_record(shell, folder):
    model, table = folder / "command.safetensors", folder / "table.csv"
    with open(folder / "predictions.csv", newline="", encoding="utf-8") as file:
        expected = np.array(list(csv.reader(file)))
    found = np.array(shell.csv("predict", model, table, "--missing", "fill"))
    assert (list(found[0]), list(found[:, 0])) == (list(expected[0]), list(expected[:, 0]))
    np.testing.assert_allclose(np.float64(found[1:, 1:]), np.float64(expected[1:, 1:]), rtol=1e-12)
    assert "test score" in shell.text("inspect", model)
    assert shell.err == ""
    recorded = shell.json("bounds", model)["findings"]["proved"]["bound"]
    again = shell.json("bounds", model, table, "--missing", "fill", "--repeats", 1)
    assert again["findings"]["proved"]["bound"]["value"] == pytest.approx(recorded["value"])
