"""The commands that read a model, and design."""

import io
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import rsgcore as rsg
from commands import KINDS, NAMES, trees, write, write_trees
from rsgcore import bounds, cli
from rsgcore._tables import writing

X, Y, VALUES = trees()
ONE_LAYER = [
    "--hidden",
    "none",
    "--output",
    "sigmoid",
    "--optimizer",
    "sgd",
    "--stopping",
    "uniform",
    "--seed",
    "3",
]


def test_predict_finds_columns_by_name_and_keeps_the_rows_in_order(shell, monkeypatch):
    shell.train()
    monkeypatch.setattr(writing, "_CELLS_AT_ONCE", 21)
    rows = [[f"n{i}", *row[::-1]] for i, row in enumerate(X)]
    write("new.csv", ["id", "MASS", "height", "width"], rows)
    header, *rows = shell.csv("predict", "model", "new.csv", "--copy", "id")
    expected = rsg.load("model").predict(X)
    assert header == ["kind", "p(ash)", "p(birch)", "p(cedar)", "id"]
    assert [row[0] for row in rows] == list(KINDS[expected.argmax(axis=1)])
    np.testing.assert_array_equal(np.float32([row[1:4] for row in rows]), expected)
    assert [row[4] for row in rows] == [f"n{i}" for i in range(100)]

    text = shell.out
    assert shell.text("predict", "model", "new.csv", "--copy", "id", "--out", "out.csv") == ""
    assert Path("out.csv").read_text() == text
    as_json = shell.json("predict", "model", "new.csv", "--copy", "id")
    assert as_json == {"columns": header, "rows": [[r[0], *map(float, r[1:4]), r[4]] for r in rows]}


def test_values_come_in_the_target_s_units_and_a_dropped_row_keeps_its_place(shell, monkeypatch):
    write_trees("trees.csv", X, VALUES)
    shell.train()
    typed = b"width,height,mass\n1,1000,3\n2,,3\n-1,990,3.01\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed)))
    header, first, dropped, last = shell.csv("predict", "model", "-", "--missing", "drop")
    expected = rsg.load("model").predict([[1, 1000, 3], [-1, 990, 3.01]])
    assert (header, dropped) == (["kind"], [""])
    np.testing.assert_array_equal(np.array([first, last], expected.dtype), expected)


def test_shares_that_a_softmax_was_trained_on_are_not_predicted_as_classes(shell):
    share = np.linspace(0.1, 0.9, len(X))
    write("trees.csv", [*NAMES, "kind", "rest"], np.column_stack([X, share, 1 - share]))
    assert shell.train("--target", "rest", "--output", "softmax")["task"] == "regression"
    header, *rows = shell.csv("predict", "model", "trees.csv")
    assert header == ["kind", "rest"]
    np.testing.assert_array_equal(np.float32(rows), rsg.load("model").predict(X))


def test_predict_takes_models_from_python_that_have_no_names(shell):
    x = np.random.default_rng(0).normal(size=(20, 3)).round(3)
    write("x.csv", NAMES, x)
    values, classes = rsg.Network([3, 2], seed=0), rsg.Network([3, 4], output="softmax", seed=0)
    hinge = rsg.Network([3, 1], output="linear", loss="hinge", seed=0)
    coder = rsg.Autoencoder(3, 2, seed=0)
    for saved, flags, expected in [
        (values, [], values.predict(x)),
        (values, ["--task", "classification"], values.predict(x).argmax(axis=1)[:, None]),
        (rsg.Trainer(classes, learning_rate=1), [], classes.predict(x).argmax(axis=1)[:, None]),
        (hinge, [], hinge.predict(x) > 0),
        (coder, [], coder.reconstruct(x)),
    ]:
        saved.save("model")
        rows = np.float32(shell.csv("predict", "model", "x.csv", *flags)[1:])
        np.testing.assert_array_equal(rows[:, : expected.shape[1]], expected)


def test_a_closed_pipe_is_quiet(shell, monkeypatch, capsys):
    shell.train()
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, monkeypatch.context() as patch:  # closing it flushes it again
        patch.setattr(sys, "stdout", pipe)
        assert cli.main(["predict", "model", "trees.csv"]) == 141
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("predict trees.csv model", "cannot load trees.csv"),
        ("predict model absent.csv", "absent.csv: No such file"),
        ("predict model digits", "64 inputs"),
        ("predict model trees.csv --out model", "also the model"),
        ("inspect absent", "absent"),
        ("bounds model --repeats 2", "give DATA"),
        ("bounds model trees.csv --repeats 2", "no record"),
        ("design", "criteria"),
        ("design --input-width 5 --phi 0.01", "--phi-last"),
        ("design digits --phi-last 0.01 --parameters 900", "--parameters"),
        ("design digits --epsilon 0.1", "--epsilon"),
        ("design digits --depth 1", ": --depth counts"),
        ("design digits --target kind", "built-in"),
    ],
)
def test_bad_input_is_refused_in_one_line(shell, words, cause):
    rsg.Network([3, 2], seed=0).save("model")
    assert cause in shell.refusal(*words.split())


def test_inspect_tells_the_layers_the_columns_and_the_training(shell):
    trained = shell.train("--box", 0.25)
    found, net = shell.json("inspect", "model"), rsg.load("model")
    assert (found["widths"], found["parameters"]) == ([3, 8, 3], 3 * 8 + 8 + 8 * 3 + 3)
    assert [(layer["keep"], layer["box"]) for layer in found["layers"]] == [(1, 0.25), (0.8, None)]
    assert found["layers"][1]["largest_norm"] == pytest.approx(
        np.linalg.norm(net.weights[1], axis=1).max()
    )
    text = shell.text("inspect", "model")
    assert "width, height, mass" in text
    assert f"accuracy {trained['score']['accuracy']:.3f}" in text

    trainer = rsg.Trainer(rsg.Autoencoder(3, 2, seed=0), learning_rate=0.1)
    trainer.step(np.zeros((1, 3)))
    trainer.save("model")
    found = shell.json("inspect", "model")
    assert (found["kind"], found["trainer"]["updates"]) == ("autoencoder", 1)


def test_the_record_of_a_model_that_was_changed_is_not_believed(shell):
    shell.train(*ONE_LAYER)
    rsg.train(rsg.load("model"), X, Y, iterations=1, learning_rate=0.1).network.save("model")
    assert "accuracy" not in shell.text("inspect", "model")
    assert "has changed" in shell.err
    assert list(shell.json("bounds", "model")["findings"]) == ["capacity"]


def test_bounds_are_the_library_s_with_or_without_the_data(shell):
    shell.train(*ONE_LAYER, "--test", 0)
    net, start = rsg.load("model"), rsg.Network([3, 3], seed=3).standardized(X)
    options = {"iterations": 60, "learning_rate": 0.02, "batch_size": 32, "seed": 3}
    report = bounds.report(start, X, Y, repeats=2, stopping=rsg.stopping.Uniform(), **options)
    alone = shell.json("bounds", "model")
    beside = shell.json("bounds", "model", "trees.csv", "--repeats", 2)
    for found in (alone["findings"], beside["findings"]):
        assert found["proved"]["bound"]["value"] == pytest.approx(
            report.findings["proved"].bound.value
        )
        assert found["capacity"]["bound"]["value"] == pytest.approx(bounds.capacity(net, X).value)
        assert found["published"]["reason"] == report.findings["published"].reason
    assert beside["observed"] == list(report.observed)
    assert beside["certified_radius"]["lowest"] == bounds.certified_radius(net, X).min()


def test_bounds_makes_the_same_split_and_pretraining_again(shell):
    flags = "--activation sigmoid --box 1 --pretrain 9 --alpha 99 --no-standardize --hidden 4"
    write_trees("trees.csv", (X - X.min(axis=0)) / np.ptp(X, axis=0), Y)
    shell.train(*ONE_LAYER, *flags.split())
    alone = shell.json("bounds", "model")["findings"]["published"]["bound"]
    again = shell.json("bounds", "model", "trees.csv", "--repeats", 1)["findings"]["published"]
    assert again["bound"]["value"] == pytest.approx(alone["value"])
    assert "published, no guarantee" in shell.text("bounds", "model")


def test_a_model_from_python_is_bounded_from_the_range_that_it_saw(shell):
    start = rsg.Network([2, 4, 2], activation="relu", output="softmax", seed=0)
    start.save("model")
    assert "give DATA" in shell.json("bounds", "model")["findings"]["capacity"]["reason"]
    net = rsg.train(start, [[-3, 1], [2, 4]], [0, 1], iterations=9, learning_rate=0.01).network
    net.save("model")
    found = shell.json("bounds", "model")["findings"]["capacity"]["bound"]
    assert found["value"] == pytest.approx(bounds.capacity(net, [[-3, 4]]).value)


def test_design_from_criteria_is_the_library_s(shell):
    criteria = [
        "--psi",
        "1e-3",
        "--alpha",
        "0.01",
        "--phi-last",
        "2e-3",
        "--keep",
        "0.9",
        "--epsilon",
        "0.05",
    ]
    found = shell.json("design", "digits", *criteria)
    own = rsg.design(64, depth=3, psi=1e-3, alpha=0.01, phi_last=2e-3, keep=0.9, output_width=10)
    plan = own.prescribe(rsg.datasets.load_digits().x_train, epsilon=0.05, delta=0.05, epochs=10)
    assert found["designs"][0]["widths"] == list(own.widths)
    sizes = [stage["batch_size"] for stage in found["prescription"]["stages"]]
    assert sizes == [stage.batch_size for stage in plan.stages]


def test_design_ranks_pilots_without_the_test_rows_and_gives_flags_for_train(shell, monkeypatch):
    piloted = []

    def spy(x, y, **options):
        piloted.append(x)
        return rsg.propose_designs(x, y, **options)

    monkeypatch.setattr("rsgcore.cli._design.propose_designs", spy)
    flags = ["--target", "kind", "--parameters", "200", "--iterations", "300"]
    found = shell.json("design", "trees.csv", *flags)
    losses = [each["validation_loss"] for each in found["designs"]]
    assert losses == sorted(losses)
    assert max(each["parameters"] for each in found["designs"]) <= 200
    shell.train(*found["flags"], "--validation", 0)
    net = rsg.load("model")
    assert list(net.widths) == found["designs"][0]["widths"]
    np.testing.assert_allclose(net.x_shift, piloted[0].mean(axis=0), rtol=1e-9)


@pytest.mark.parametrize(
    ("words", "label"),
    [
        ("inspect model", "layer 0"),
        ("bounds model", "points shattered"),
        ("design --input-width 9 --depth 2 --phi-last 0.01 --phi-fit 0.1", "units"),
    ],
)
def test_plots_are_drawn_without_pyplot(shell, monkeypatch, words, label):
    shell.train(*ONE_LAYER)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    shell.text(*words.split(), "--plot", "figure.svg")
    assert label in Path("figure.svg").read_text()
