import inspect
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets, linear_model, metrics, pipeline, preprocessing
from sklearn.metrics import mean_pinball_loss

import rsgcore as rsg
from commands import (
    KINDS,
    QUICK,
    TRAIN,
    rows_of,
    trees,
    write,
    write_trees,
)
from rsgcore._training._checkpoint import Checkpoint
from rsgcore.cli import _recipe, _train


@pytest.mark.parametrize(
    ("load", "linear", "measure"),
    [
        (datasets.load_breast_cancer, linear_model.LogisticRegression, "accuracy"),
        (datasets.load_diabetes, linear_model.Ridge, "r2"),
    ],
)
def test_with_no_options_it_keeps_up_with_a_linear_model(shell, load, linear, measure):
    x, y = load(return_X_y=True)
    test = np.arange(len(y)) % 4 == 0
    header = [*(f"x{i}" for i in range(x.shape[1])), "y"]
    for name, rows in (("fit.csv", ~test), ("test.csv", test)):
        write(name, header, np.column_stack([x, y])[rows])
    words = [
        "train",
        "fit.csv",
        "--target",
        "y",
        "--out",
        "model",
        "--test",
        "test.csv",
        "--seed",
        "0",
    ]
    peer = pipeline.make_pipeline(preprocessing.StandardScaler(), linear()).fit(x[~test], y[~test])
    assert shell.json(*words)["score"][measure] > peer.score(x[test], y[test]) - 0.04


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_score_is_on_rows_that_had_no_part_in_training(shell, calls, task):
    x, classes, values = trees()
    y = classes if task == "classification" else values
    write_trees("trees.csv", x, y)
    result, net = shell.train(), rsg.load("model")
    (x_fit, y_fit), (x_watched, _) = rows_of(calls[0]["data"]), rows_of(calls[0]["validation"])
    test = ~np.isin(x[:, 1], [*x_fit[:, 1], *x_watched[:, 1]])
    assert result["rows"] == {"training": 68, "validation": 12, "test": 20}
    assert (len(x_fit), len(x_watched), test.sum()) == (68, 12, 20)
    np.testing.assert_allclose(net.x_shift, x_fit.mean(axis=0), rtol=1e-9)
    np.testing.assert_allclose(net.x_scale, x_fit.std(axis=0), rtol=1e-9)
    outputs = net.predict(x[test])
    if task == "classification":
        assert np.abs(np.bincount(y[test]) - np.bincount(y) / 5).max() < 1
        trivial = np.full(20, np.bincount(y_fit.astype(int)).argmax())
        for key, predicted in (("score", outputs.argmax(axis=1)), ("baseline", trivial)):
            accuracy = metrics.accuracy_score(y[test], predicted)
            balanced = metrics.balanced_accuracy_score(y[test], predicted)
            assert result[key] == pytest.approx(
                {"accuracy": accuracy, "balanced_accuracy": balanced}
            )
    else:
        assert net.y_shift == pytest.approx([y_fit.mean()])
        for key, predicted in (("score", outputs[:, 0]), ("baseline", np.full(20, y_fit.mean()))):
            error = metrics.mean_squared_error(y[test], predicted.astype(float)) ** 0.5
            assert result[key]["r2"] == pytest.approx(metrics.r2_score(y[test], predicted))
            assert result[key]["rmse"] == pytest.approx({"kind": error})


def test_a_model_of_counts_begins_at_their_mean(shell, calls):
    x, _, values = trees()
    write_trees("trees.csv", x, values)
    shell.train("--loss", "poisson")
    mean = rows_of(calls[0]["data"])[1].mean()
    assert np.exp(calls[0]["net"].biases[-1]) == pytest.approx([mean], rel=1e-5)


def test_a_class_of_one_row_is_never_held_out(shell, calls):
    x = trees(30)[0]
    write_trees("trees.csv", x, np.r_[0, 2, np.ones(28, int)])
    shell.train("--test", 0.6, "--validation", 0.6)
    assert set(rows_of(calls[0]["data"])[1]) == {0, 1, 2}


def test_every_option_of_the_library_is_a_flag(shell):
    flags = set(re.findall(r"--([a-z-]+)", shell.text("train", "--help")))
    not_text = {"self", "net", "x", "y", "options", "callback", "copy"}
    not_text |= {"jacobian", "jacobian_weight"}  # a table has no slopes
    not_text |= {"embedding", "rate_factors", "decay_factors"}  # which `fit` chooses
    makers = (rsg.Network.__init__, rsg.Trainer.__init__, rsg.Dataset.__init__)
    for function in (*makers, rsg.train, rsg.pretrain):
        for name in inspect.signature(function).parameters.keys() - not_text:
            assert {"widths": "hidden"}.get(name, name).replace("_", "-") in flags


def test_the_flags_give_the_bits_of_the_same_calls_in_python(shell):
    x, y, _ = trees()
    unlabeled, watched = trees(40, seed=1)[0], trees(30, seed=2)[:2]
    write("more.csv", ["width", "height", "mass"], unlabeled)
    write_trees("watched.csv", *watched)
    flags = """--test 0 --validation watched.csv --hidden 6,5 --activation tanh --output linear
        --loss hinge --keep 1,0.9,0.7 --mask-per sample --box 0.5,none,none --max-norm none,2,3
        --no-bias --dtype float64 --metadata {"by":"me"} --iterations 50 --schedule cosine
        --learning-rate 0.1,0.05,0.02 --batch-size 7 --sampling shuffle --optimizer nesterov:0.8
        --weight-decay 0.01 --jacobian-penalty 0.02 --jacobian-probes exact --stopping tail:9
        --patience 4 --record-every 6 --runs 2 --select loss --seed 5 --threads 1 --device cpu
        --pretrain 20,10 --pretrain-learning-rate 0.01 --denoise-keep 0.6 --alpha 1e9,1e-9
        --unlabeled more.csv"""
    shell.train(*flags.split())
    assert re.search(r"^rsgcore: warning: layer 1: .* above --alpha 1e-09", shell.err, re.M)
    net = rsg.Network(
        [3, 6, 5, 3],
        activation="tanh",
        output="linear",
        loss="hinge",
        keep=[1, 0.9, 0.7],
        mask_per="sample",
        box=[0.5, None, None],
        max_norm=[None, 2, 3],
        bias=False,
        dtype="float64",
        seed=5,
    ).standardized(x)
    optimizer = rsg.optimizers.Momentum(0.8, nesterov=True)
    both = {"batch_size": 7, "sampling": "shuffle", "optimizer": optimizer, "seed": 5}
    own = {"iterations": [20, 10], "learning_rate": 0.01, "denoise_keep": 0.6, "alpha": [1e9, 1e-9]}
    with pytest.warns(RuntimeWarning, match="layer 1"):
        net = rsg.pretrain(net, unlabeled, **own, **both).network
    own = {
        "iterations": 50,
        "learning_rate": [0.1, 0.05, 0.02],
        "weight_decay": 0.01,
        "schedule": rsg.schedules.Cosine(50),
        "stopping": rsg.stopping.Tail(9),
        "patience": 4,
        "jacobian_penalty": 0.02,
        "jacobian_probes": "exact",
        "record_every": 6,
        "runs": 2,
    }
    expected = rsg.train(net, x, y, validation=watched, select="loss", **own, **both).network
    saved = rsg.load("model")
    assert saved.replace(metadata=None).to_bytes() == expected.to_bytes()
    assert (saved.metadata["by"], saved.metadata["labels"]) == ("me", list(KINDS))
    assert sorted(os.listdir()) == ["model", "more.csv", "trees.csv", "watched.csv"]


@pytest.mark.parametrize(
    ("flags", "name", "value"),
    [
        ("--optimizer adam:0.8,0.9,1e-6", "optimizer", rsg.optimizers.Adam(0.8, 0.9, 1e-6)),
        ("--optimizer momentum", "optimizer", rsg.optimizers.Momentum()),
        ("--optimizer nesterov:0.5", "optimizer", rsg.optimizers.Momentum(0.5, nesterov=True)),
        ("--optimizer adamw:0.8", "optimizer", rsg.optimizers.AdamW(0.8)),
        ("--optimizer adamw", "weight_decay", 0.01),
        ("--schedule cosine", "schedule", rsg.schedules.Cosine(60)),
        ("--schedule cosine:,10", "schedule", rsg.schedules.Cosine(60, warmup=10)),
        ("--schedule cosine:80,10", "schedule", rsg.schedules.Cosine(80, warmup=10)),
        ("--schedule power:0.5", "schedule", rsg.schedules.Power(0.5)),
        ("--stopping gamma:3 --stopping none", "stopping", [rsg.stopping.Gamma(3), None]),
        ("--iterations 2 --stopping custom:0,1", "stopping", [rsg.stopping.Custom([0, 1])]),
        ("--update sequential --patience none", "update", "sequential"),
    ],
)
def test_text_becomes_the_library_s_objects(shell, calls, flags, name, value):
    shell.train(*flags.split())
    assert calls[0][name] == value


@pytest.mark.parametrize("activation", rsg._core.activations)
def test_every_activation_of_the_core_is_offered_and_trains(shell, activation):
    assert activation in shell.text("train", "--help")
    shell.train("--activation", activation)
    assert rsg.load("model").activation == activation


@pytest.mark.parametrize(
    ("text", "loss"),
    [
        ("absolute", "absolute"),
        ("huber:0.5", rsg.losses.Huber(0.5)),
        ("quantile:0.9", rsg.losses.Quantile(0.9)),
    ],
)
def test_values_take_the_robust_losses_and_keep_every_unit(shell, text, loss):
    write_trees("trees.csv", *trees()[::2])
    shell.train("--loss", text)
    assert rsg.load("model").loss == loss
    found = shell.json("inspect", "model")
    assert found["loss"] == text
    assert [layer["keep"] for layer in found["layers"]] == [1, 1]
    assert shell.csv("predict", "model", "trees.csv")[0] == ["kind"]


def test_several_quantiles_of_one_target_get_a_column_and_a_score_each(shell):
    for seed, path in enumerate(["trees.csv", "test.csv"]):
        x, _, y = trees(1000, seed)
        write_trees(path, x, y := y + np.random.default_rng(seed + 2).normal(0, 30, len(y)))
    flags = "--loss quantile:0.1,0.9 --test test.csv --iterations 1500"
    score = shell.train(*flags.split())["score"]
    header, *rows = shell.csv("predict", "model", "test.csv")
    assert header == list(score["below"]) == ["kind q0.1", "kind q0.9"]
    predicted = np.array(rows, float)
    np.testing.assert_allclose((y[:, None] <= predicted).mean(axis=0), [0.1, 0.9], atol=0.05)
    pinball = mean_pinball_loss(y, predicted[:, 1], alpha=0.9)
    assert score["pinball"]["kind q0.9"] == pytest.approx(pinball)
    assert "real runs" in shell.text("bounds", "model", "trees.csv", "--repeats", 1)


def test_a_built_in_data_set_is_scored_on_its_own_test_rows(shell):
    result, digits = (
        shell.json("train", "digits", "--out", "model", *QUICK),
        rsg.datasets.load_digits(),
    )
    right = rsg.load("model").predict(digits.x_test).argmax(axis=1) == digits.y_test
    assert result["score"]["accuracy"] == right.mean()


@pytest.mark.parametrize(
    ("flags", "stage"),
    [("", "train"), ("--pretrain 9", "pretrain"), ("--pretrain 9 --runs 2 --threads 1", "train")],
)
def test_a_run_resumes_with_its_drawn_seed_and_the_bits_of_an_unbroken_one(
    shell, monkeypatch, flags, stage
):
    words, save = [*TRAIN, *QUICK, *flags.split()], Checkpoint.save

    def cut_short(checkpoint, run):
        save(checkpoint, run)
        under_way = Path(checkpoint._path).name == f"{stage}.safetensors" and run.trainer.updates
        if under_way and not os.path.exists("killed.checkpoint"):
            shutil.copytree("model.checkpoint", "killed.checkpoint")  # what a kill leaves
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", cut_short)
        patch.setattr("rsgcore._training._checkpoint._WORK_PER_SAVE", 0)
        assert shell.status(*words) == 130
    assert "--resume" in shell.err
    assert not os.path.exists("model")
    assert "add --resume" in shell.refusal(*words)
    assert "differs in" in shell.refusal(*words, "--resume", "--batch-size", 5)
    assert "has --seed" in shell.refusal(*words, "--resume", "--seed", 10**10)
    seed = shell.json(*words, "--resume")["options"]["seed"]
    shell.text(*words, "--resume", "--out", "killed")
    shell.text(*words, "--seed", seed, "--out", "unbroken")
    assert len({Path(name).read_bytes() for name in ("model", "killed", "unbroken")}) == 1
    assert sorted(os.listdir()) == ["killed", "model", "trees.csv", "unbroken"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--out trees.csv", "also the data"),
        ("--out link.csv", "also the data"),
        ("--out nowhere/model", "cannot be written"),
        ("--out .", "ordinary file"),
        ("--plot run.txt", ".png"),
        ("--out a.png --plot a.png", "also --out"),
        ("--checkpoint ..", "not a checkpoint's folder"),
        ("--checkpoint .", "--out cannot be in"),
        ("--test trees.csv", "not held out"),
        ("--test 1.5", "--test"),
        ("--test 0.001", "too few"),
        ("--target size", "'size'"),
        ("--device cuda:999", "(?i)cuda|gpu"),
        ("--batch-size 0", "--batch-size"),
        ("--keep 0.5,0.5", ": --keep must"),
        ("--hidden 4,0", r": --hidden\[2\] is 0"),
        ("--threads 0", ": --threads must"),
        ("--output exp", "not for classes"),
        ("--loss poisson", "not for classes"),
        ("--loss huber:2", "--loss huber is for values"),
        ("--schedule cosine:,99999", ": --schedule: warmup must"),
        ("--loss quantile", "quantile:LEVEL"),
        ("--loss quantile:90", "--loss: levels must"),
        ("--loss hinge --output softmax", ": --loss for --output softmax must"),
        ("--activation keep", ': --activation must be one of .*"gelu".*, not "keep"$'),
        ("--optimizer adamw:1,2,3,4", "adamw.:BETA1,BETA2,EPSILON"),
        ("--box 1 --max-norm 1", "a --box and a --max-norm"),
        ("--stopping custom:1,2", ": custom --stopping needs"),
        ("--stopping step-weighted --learning-rate 3", "--stopping needs a --learning-rate"),
        ("--sample-weight kind", "also a target"),
        ("--sample-weight width", "row 5, column 'width': '-[0-9.]+' is not a weight"),
        ("--learning-rate nan", "--learning-rate"),
        ("--schedule tail:3", "power:EXPONENT"),
        ("--alpha 0.1", "--pretrain"),
        ("--validation 0 --patience 3", "--validation 0"),
        ("--stopping uniform --stopping none --resume", "cannot be resumed"),
        ('--metadata {"labels":1}', "--metadata"),
        ("--pretrain 5 --stopping tail:99999", ": --stopping in a tail of 99999"),
    ],
)
def test_bad_input_is_refused_in_one_line_before_any_training(shell, monkeypatch, flags, cause):
    monkeypatch.setattr(_train, "train", lambda *_, **__: pytest.fail("it trained"))
    monkeypatch.setattr(_recipe, "pretrain", lambda *_, **__: pytest.fail("it pretrained"))
    os.symlink("trees.csv", "link.csv")
    (old := rsg.Network([1, 1], seed=0)).save("model")
    assert re.search(cause, shell.refusal(*TRAIN, *flags.split()))
    assert sorted(os.listdir()) == ["link.csv", "model", "trees.csv"]
    assert Path("model").read_bytes() == old.to_bytes()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--pretrain 3 --pretrain-learning-rate -1", ": --pretrain-learning-rate must"),
        ("--pretrain 3,3,3", ": --pretrain must"),
    ],
)
def test_an_error_in_pretraining_names_the_flag_of_pretraining(shell, flags, cause):
    assert cause in shell.refusal(*TRAIN, *flags.split())


def test_one_number_boxes_the_only_layer(shell):
    shell.train("--hidden", "none", "--box", 0.125)
    assert np.abs(rsg.load("model").weights[0]).max() == 0.125


def test_a_missing_extra_is_named_before_any_training(shell, monkeypatch, calls):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "pip install 'rsgcore[plot]'" in shell.refusal(*TRAIN, "--plot", "run.png")
    assert not calls


def test_a_run_that_diverges_says_so_in_flags_and_leaves_nothing(shell):
    cause = shell.refusal(*TRAIN, "--optimizer", "sgd", "--learning-rate", "1e30", "--seed", 0)
    assert re.search("diverged.*--learning-rate", cause)
    assert os.listdir() == ["trees.csv"]


def test_a_model_that_is_no_better_than_the_baseline_gets_a_warning(shell):
    x, y, _ = trees()
    write_trees("shifted.csv", x, (y + 1) % 3)
    shell.train("--test", "shifted.csv")
    assert re.search(r"^rsgcore: warning: .* baseline$", shell.err, re.M)


def test_the_bar_and_the_plot_leave_the_json_alone(shell):
    result = shell.train("--progress", "--plot", "run.svg", "--validation", 0)
    assert "100%" in shell.err
    assert set(result["history"]["validation_loss"]) == {None}
    assert all(word in Path("run.svg").read_text() for word in ("updates", "birch"))
