"""The pages' examples in Python."""

import pytest

import rsgcore as rsg
from pages import PAGES, blocks

LEARN = ["README.md", "docs/api.md", "docs/files.md", "docs/guide.md"]
SAVE = {"docs/cli.md": "digits.safetensors", "docs/tables.md": "model.safetensors"}
GPU = "docs/gpu.md"
PRINT = [page for page in PAGES if blocks(page, "python") and page not in {*LEARN, *SAVE, GPU}]


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    def run(page):
        names = {}
        for example in blocks(page, "python"):
            exec(example, names)
        return names

    monkeypatch.chdir(tmp_path)
    return run


def assert_learned(names):
    digits, network = names["digits"], names["run"].network
    assert (network.predict(digits.x_test).argmax(axis=1) == digits.y_test).mean() > 0.9


@pytest.mark.parametrize("page", LEARN)
def test_the_examples_run_and_learn(page, run_examples):
    assert_learned(run_examples(page))


@pytest.mark.skipif(not rsg.info()["cuda"]["available"], reason="needs a GPU")
def test_the_gpu_example_learns(run_examples):
    pytest.importorskip("cupy")
    assert_learned(run_examples(GPU))


@pytest.mark.parametrize("page", PRINT)
def test_the_examples_run_and_print(page, run_examples, capsys):
    run_examples(page)
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", SAVE)
def test_the_examples_save_a_model_that_names_its_labels(page, run_examples):
    run_examples(page)
    assert rsg.load(SAVE[page]).metadata["labels"]
