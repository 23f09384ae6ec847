import signal

import hypothesis
import pytest

import rsgcore as rsg
from commands import in_folder, spy_on_train

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# A script's background job starts with Ctrl-C ignored, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=rsg.info()["available_isas"])
def isa(request, monkeypatch):
    """Runs a test on every instruction set that this processor has."""
    monkeypatch.setenv("RSG_ISA", request.param)
    return request.param


@pytest.fixture(params=[rsg.Trainer, rsg.reference.Trainer], ids=["core", "reference"])
def any_trainer(request):
    return request.param


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    return in_folder(tmp_path, monkeypatch, capsys)


@pytest.fixture
def calls(monkeypatch):
    return spy_on_train(monkeypatch)
