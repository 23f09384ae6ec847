import numpy as np
import pytest

import rsgcore as rsg
from commands import TRAIN, write

SOLVE = ("--optimizer", "solve", "--seed", 0)


def test_it_fits_a_smooth_table_to_many_digits(shell):
    x = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = 1000 + np.sin(2 * x[:, 0]) * x[:, 1]
    write("smooth.csv", ["a", "b", "y"], np.column_stack([x + np.array([500, 0]), y]))
    words = "train", "smooth.csv", "--target", "y", "--out", "model", "--hidden", "10,10"
    result = shell.json(*words, *SOLVE)
    assert (result["ended_by"], result["learning_rate"]) == ("convergence", None)
    assert result["rows"] == {"training": 320, "validation": 0, "test": 80}
    assert result["score"]["rmse"]["y"] < 1e-4
    assert "solve at weight decay" in shell.text("inspect", "model")
    predicted = np.array(shell.csv("predict", "model", "smooth.csv")[1:], float)
    assert np.median(abs(predicted[:, -1] - y)) < 1e-5


def test_classes_take_the_solvers_options_and_have_no_gradient_bounds(shell):
    flags = "--iterations", 8, "--weight-decay", 0.01, "--runs", 2, "--patience", 4
    result = shell.json(*TRAIN, *SOLVE, *flags)
    assert (result["widths"], result["weight_decay"]) == ([3, 20, 20, 3], 0.01)
    assert result["score"]["accuracy"] > 0.8
    assert result["rows"]["validation"] > 0
    assert rsg.load("model").activation == "tanh"
    for data in ([], ["trees.csv"]):
        assert "solved for" in " ".join(shell.text("bounds", "model", *data).split())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*SOLVE, "--learning-rate", 0.1], "takes no --learning-rate"),
        ([*SOLVE, "--pretrain", 5], "takes no --pretrain"),
        ([*SOLVE, "--keep", 0.5], "--keep must be 1"),
        ([*SOLVE, "--max-norm", 3], "cannot honour --max-norm"),
        (["--weight-decay", "auto"], "is for --optimizer solve"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(shell, flags, message):
    assert message in shell.refusal(*TRAIN, *flags)
