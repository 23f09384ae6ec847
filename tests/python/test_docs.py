import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/files.md"])
def test_the_examples_run_and_learn(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(example, names)
    digits, network = names["digits"], names["run"].network
    assert (network.predict(digits.x_test).argmax(axis=1) == digits.y_test).mean() > 0.9
