import re
from pathlib import Path

import pytest

import rsgcore as rsg

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    def run(page):
        names = {}
        for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
            exec(example, names)
        return names

    monkeypatch.chdir(tmp_path)
    return run


def assert_learned(names):
    digits, network = names["digits"], names["run"].network
    assert (network.predict(digits.x_test).argmax(axis=1) == digits.y_test).mean() > 0.9


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/files.md"])
def test_the_examples_run_and_learn(page, run_examples):
    assert_learned(run_examples(page))


@pytest.mark.skipif(not rsg.info()["cuda"]["available"], reason="needs a GPU")
def test_the_gpu_example_learns(run_examples):
    pytest.importorskip("cupy")
    assert_learned(run_examples("docs/gpu.md"))


@pytest.mark.parametrize("page", ["capacity", "convergence", "design", "estimators", "guarantees"])
def test_the_examples_run_and_print(page, run_examples, capsys):
    run_examples(f"docs/{page}.md")
    assert capsys.readouterr().out


@pytest.mark.parametrize(("page", "model"), [("cli", "digits"), ("tables", "model")])
def test_the_examples_save_a_model_that_names_its_labels(page, model, run_examples):
    run_examples(f"docs/{page}.md")
    assert rsg.load(f"{model}.safetensors").metadata["labels"]


def test_the_map_of_the_theorems_has_every_function_and_no_other():
    mapped = set(re.findall(r"`bounds\.([a-z_]+)", (ROOT / "docs/theory.md").read_text("utf-8")))
    assert mapped == {name for name in vars(rsg.bounds) if re.fullmatch(r"[a-z]\w*", name)}
