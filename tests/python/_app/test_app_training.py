"""The page's runs, and the Python lines that repeat them."""

import ast
import csv
import dataclasses
import gzip
import io
import multiprocessing
import pathlib

import numpy as np
import pytest

import rsgcore as rsg
from rsgcore import _tables, cli
from rsgcore._app import data, jobs, limits, training
from rsgcore._app.choices import Choices
from rsgcore._app.recipe import Recipe, Settings
from rsgcore.datasets import _named, _sources

SMALL = Choices(phi=2e-4, psi=2e-2, phi_last=0.01)  # 64-10-9-10
ODD_NAME = "a'''\"\"\"); raise SystemExit #\\"
ODD_LABELS = ["it's <b>", 'é "$x^$" \\n']


def table_file(rows=60):
    rng, text = np.random.default_rng(0), io.StringIO()
    writer = csv.writer(text)
    writer.writerow([ODD_NAME, "colour", "price", "kind"])
    for size in rng.normal(size=rows).round(3):
        colour = rng.choice(["red", "blue"])
        writer.writerow([size, colour, 5000.5 + 900 * size, ODD_LABELS[int(size > 0)]])
    return text.getvalue().encode()


def uploaded(target):
    return data.from_table(data.read(table_file(), "mine.csv", _tables.Options()), target)


def recipe_for(source, choices=SMALL, **settings):
    settings = Settings(**{"iterations": 12, "batch_size": 20, "seed": 3} | settings)
    return Recipe(choices.fitted(source.inputs, source.outputs), source, settings)


def performed(recipe, stop=lambda changes: False):
    fields = {}

    def tell(**changes):
        fields.update(changes)
        if stop(changes):
            raise KeyboardInterrupt

    training.perform(recipe, tell)
    return training.Progress(**fields)


def repeated(recipe, progress):
    """The file that the Python lines write."""
    if recipe.data.uploaded:
        pathlib.Path("data.npz").write_bytes(recipe.data.to_npz())
    script = recipe.script(progress.learning_rate, progress.points[-1].updates)
    assert not [n for n in ast.walk(ast.parse(script)) if getattr(n, "attr", "").startswith("_")]
    exec(script, {})
    return pathlib.Path("model.safetensors").read_bytes()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def digits_run():
    recipe = recipe_for(data.built_in("digits"), dataclasses.replace(SMALL, keep=1.0))
    return recipe, performed(recipe)


def test_the_lines_repeat_a_run_on_a_built_in_data_set(digits_run):
    assert digits_run[1].ending == "finished"
    assert repeated(*digits_run) == digits_run[1].model


def test_the_curves_are_those_of_the_reference(digits_run):
    (recipe, progress), digits = digits_run, rsg.datasets.load_digits()
    x, y, rate = digits.x_train, digits.y_train, progress.learning_rate
    net = recipe.choices.solve().network(box=1.0, seed=3)
    trainer, norms = rsg.reference.Trainer(net, learning_rate=rate, batch_size=20, seed=3), []
    for _ in range(13):
        net = trainer.network
        norms.append(rsg.reference.projected_gradient(net, x, y, learning_rate=rate).norm2)
        trainer.run(rsg.Dataset(x, y), 1)
    counts, means = progress.mean_gradients()
    assert counts.tolist() == list(range(1, 14))
    np.testing.assert_allclose(means, np.cumsum(norms) / counts, rtol=1e-3)
    last = progress.points[-1]
    assert last.loss == pytest.approx(net.evaluate(x, y), rel=1e-4)
    assert last.held_out_loss == pytest.approx(net.evaluate(digits.x_test, digits.y_test), rel=1e-4)


def test_the_default_rate_has_a_measured_bound_above_the_run(digits_run):
    ceiling, (counts, means) = digits_run[1].ceilings["measured"], digits_run[1].mean_gradients()
    assert ceiling.bound.status == "measured"
    assert (means < ceiling.at(counts)).all()


def test_after_pretraining_the_published_bound_takes_the_alphas_that_were_reached():
    choices = dataclasses.replace(SMALL, pretrain=True)
    recipe = recipe_for(data.built_in("digits"), choices, iterations=3, learning_rate=0.1)
    bound = performed(recipe).ceilings["published"].bound
    net, x = choices.solve().network(box=1.0, seed=3), rsg.datasets.load_digits().x_train
    with pytest.warns(RuntimeWarning, match="above alpha"):
        run = rsg.pretrain(net, x, iterations=3, alpha=0.01, batch_size=20, seed=3)
    first, second = (stage.gradient_norm2 for stage in run.stages)
    noise = 0.1 / 4 * (0.9 * first * 64 * 10 * 9 + second * 10 * 9 * 10) / 20
    curvature = max(first * 9 / 20, second * 10 / 20, 13 / 16)
    assert (net.widths, bound.status) == ((64, 10, 9, 10), "published")
    assert bound.terms["hidden_noise"] == pytest.approx(noise / (0.1 - curvature * 0.1**2))


def test_a_bounds_curve_is_the_bound_at_each_length_of_run():
    problem = {"batch_size": 10, "learning_rate": 0.1, "initial_gap": 50, "box": 1, "alpha": 0.01}
    short, long = (rsg.bounds.multi_layer([9, 5, 2], iterations=n, **problem) for n in (7, 900))
    assert training.Ceiling(900, long).at(7) == pytest.approx(short.value)


def test_the_lines_repeat_pretraining_and_an_automatic_rate_on_an_awkward_table(capsys):
    choices = dataclasses.replace(SMALL, pretrain=True)
    recipe = recipe_for(uploaded("kind"), choices, iterations=1000, learning_rate="auto")
    progress = performed(recipe)
    with pytest.warns(RuntimeWarning, match="above alpha"):
        assert repeated(recipe, progress) == progress.model
    assert "above alpha" in progress.messages[0]
    assert "inputs in [0, 1]" in progress.ceilings["published"].reason

    pathlib.Path("mine.csv").write_bytes(table_file())
    assert cli.main(["predict", "model.safetensors", "mine.csv"]) == 0
    predicted = csv.DictReader(io.StringIO(capsys.readouterr().out))
    truth = csv.DictReader(io.StringIO(table_file().decode()))
    assert np.mean([a["kind"] == b["kind"] for a, b in zip(predicted, truth, strict=True)]) > 0.9


def test_a_stopped_regression_keeps_a_model_that_the_lines_repeat():
    recipe, stops = recipe_for(uploaded("price"), iterations=5000), iter([True])
    progress = performed(recipe, lambda new: len(new.get("points", ())) > 9 and next(stops, False))
    assert progress.ending == "stopped"
    assert 0 < progress.points[-1].updates < 100
    assert repeated(recipe, progress) == progress.model
    assert 3000 < rsg.load(progress.model).predict(recipe.data.uploaded["x_test"]).mean() < 7000


def test_a_run_that_is_stopped_before_it_trains_has_no_model():
    progress = performed(recipe_for(uploaded("kind")), lambda new: "doing" in new)
    assert (progress.ending, progress.model) == ("stopped", None)


def test_a_run_that_blows_up_is_a_message():
    progress = performed(recipe_for(uploaded("price"), iterations=10**5, learning_rate=1e12))
    assert (progress.ending, progress.model) == ("failed", None)
    assert "diverged" in progress.messages[0] or "overflow" in progress.messages[0]


def test_no_held_out_row_is_trained_on():
    arrays = uploaded("price").uploaded
    assert (len(arrays["y_train"]), len(arrays["y_test"])) == (48, 12)
    prices = [float(row["price"]) for row in csv.DictReader(io.StringIO(table_file().decode()))]
    assert sorted([*arrays["y_train"][:, 0], *arrays["y_test"][:, 0]]) == sorted(prices)


def from_text(text, target, **options):
    table = data.read(text.encode(), "mine.csv", _tables.Options(**options))
    return data.from_table(table, target)


def test_a_fifth_of_each_class_is_held_out_but_never_its_only_row():
    kinds = ["a"] * 20 + ["b"] * 10 + list("cdefghij")
    text = "x,kind\n" + "".join(f"{i * 7 % 38}.5,{kind}\n" for i, kind in enumerate(kinds))
    arrays = from_text(text, "kind").uploaded
    assert np.bincount(arrays["y_test"]).tolist() == [4, 2]


def test_gaps_are_filled_from_the_training_rows_alone():
    text = "x,y\n" + "".join(f"{i * i if i % 4 else ''},{i}.5\n" for i in range(20))
    found = from_text(text, "y", missing="fill")
    places = found.uploaded["y_train"][:, 0].astype(int)
    mean = np.square(places[places % 4 > 0]).mean()
    assert found.metadata["means"][0] == pytest.approx(mean)
    assert found.uploaded["x_train"][places % 4 == 0, 0] == pytest.approx(mean)


def test_a_regressions_losses_are_in_standard_units():
    recipe = recipe_for(uploaded("price"))
    progress, arrays = performed(recipe), recipe.data.uploaded
    errors = rsg.load(progress.model).predict(arrays["x_test"]) - arrays["y_test"]
    expected = np.square(errors).mean() / arrays["y_train"].var()
    assert progress.points[-1].held_out_loss == pytest.approx(expected, rel=1e-3)


def test_a_pinned_run_is_named_while_the_other_has_no_curve(digits_run):
    pytest.importorskip("shiny")
    from rsgcore._app.page import run_view

    assert "Pinned" in str(run_view.losses({"Pinned": digits_run}))
    assert "Current" not in str(run_view.losses({"Current": digits_run}))


def test_too_few_rows_to_hold_out_are_refused_in_the_pages_own_words():
    with pytest.raises(ValueError, match=r"^mine.csv has too few rows to hold any out$"):
        from_text("x,y\n4.5,0.5\n2.5,0.7\n", "y")


@pytest.mark.parametrize(
    ("choices", "settings", "message"),
    [
        (Choices(phi=1e-9), {}, "too large for the page: .* parameters"),
        (Choices(depth=2, phi_last=1e-5), {}, "9,000 units in a hidden layer"),
        (Choices(phi=1e-7), {"iterations": 10**6}, "too long for the page"),
        (SMALL, {"iterations": 10**6 + 1}, "iterations must be from 1"),
        (SMALL, {"batch_size": 5000}, "batch size must be from 1"),
        (SMALL, {"learning_rate": None}, "learning rate must be a number"),
        (SMALL, {"seed": None}, "seed must be a whole number"),
    ],
)
def test_a_run_beyond_the_limits_is_refused(choices, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        recipe_for(data.built_in("digits"), choices, **settings)


def test_a_small_upload_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED", dataclasses.replace(limits.UNPACKED, bytes=10_000))
    packed = gzip.compress(b"1,2\n" * 5000)
    assert len(packed) < 1000
    with pytest.raises(ValueError, match="too large"):
        data.read(packed, "packed.csv.gz", _tables.Options())


def test_only_data_sets_that_are_on_disk_are_offered(tmp_path, monkeypatch):
    monkeypatch.setenv("RSG_DATA", str(tmp_path))
    files = [tmp_path / "mnist" / name for name in _sources.MNIST.checksums]
    for file in [*files, tmp_path / "cifar10" / "cifar-10-binary.tar.gz"]:
        assert "cifar10" not in _named.on_disk()
        assert ("mnist" in _named.on_disk()) == (file not in files)
        file.parent.mkdir(exist_ok=True)
        file.touch()
    assert "cifar10" in _named.on_disk()
    files[0].unlink()
    with pytest.raises(ValueError, match="downloads none"):
        data.built_in("mnist")


def test_runs_are_limited_in_number_and_time_and_leave_no_process(monkeypatch):
    before, everyones = set(multiprocessing.active_children()), jobs.Jobs()
    endless = recipe_for(data.built_in("digits"), Choices(), iterations=10**6, batch_size=400)
    monkeypatch.setattr(limits, "RUNS", 1)
    (first,) = everyones.start([endless])
    with pytest.raises(ValueError, match="runs at once"):
        everyones.start([endless])
    first.abandon()
    assert first.over.wait(120)

    monkeypatch.setattr(limits, "SECONDS", 0)
    (second,) = everyones.start([endless])
    assert second.over.wait(120)
    assert (first.progress.ending, second.progress.ending) == ("stopped", "stopped")
    assert "stops a run after" in second.progress.messages[0]
    assert set(multiprocessing.active_children()) <= before
