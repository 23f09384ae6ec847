"""Time for a whole `fit`, beside scikit-learn's with the same settings and epochs.

Untimed, each case shrinks to a few epochs of a small network.
"""

import dataclasses
import functools
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from sklearn import datasets, model_selection, neural_network, preprocessing

import rsgcore as rsg
from rsgcore import estimators

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

Split = tuple[Any, Any, Any, Any]  # x and y to train on, and to test on

PEERS = {"rsgcore": estimators.MLPClassifier, "scikit-learn": neural_network.MLPClassifier}


def _breast_cancer(small: bool) -> Split:
    x, y = datasets.load_breast_cancer(return_X_y=True)
    x, x_test, y, y_test = model_selection.train_test_split(
        x, y, test_size=0.2, random_state=0, stratify=y
    )
    scaler = preprocessing.StandardScaler().fit(x)
    return scaler.transform(x), y, scaler.transform(x_test), y_test


def _fashion_mnist(small: bool) -> Split:
    """Untimed, the digits in the package stand in."""
    data = rsg.datasets.load_digits() if small else rsg.datasets.load_fashion_mnist()
    return data.x_train, data.y_train, data.x_test, data.y_test


@dataclasses.dataclass(frozen=True)
class Case:
    data: Callable[[bool], Split]
    hidden: tuple[int, ...]
    batch: int
    epochs: int
    seeds: int  # one timed fit for each

    def model(self, peer: str, seed: int, small: bool) -> Any:
        return PEERS[peer](
            (16, 16) if small else self.hidden,
            batch_size=self.batch,
            max_iter=3 if small else self.epochs,
            n_iter_no_change=self.epochs,
            random_state=seed,
        )


CASES = {
    "breast-cancer": Case(_breast_cancer, (32, 16), batch=32, epochs=100, seeds=15),
    "fashion-mnist": Case(_fashion_mnist, (256, 256), batch=200, epochs=20, seeds=5),
}


@functools.cache
def _data(name: str, small: bool) -> Split:
    return CASES[name].data(small)


@pytest.fixture(scope="module")
def accuracies() -> dict[tuple[str, str], list[float]]:
    return {}


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("name", CASES)
def test_fit(benchmark, accuracies, name, peer):
    case, small = CASES[name], benchmark.disabled
    x, y, x_test, y_test = _data(name, small)
    models = [case.model(peer, seed, small) for seed in range(2 if small else case.seeds)]
    waiting = iter(models)
    benchmark.group = f"{name}: {case.epochs} epochs"
    case.model(peer, 0, small=True).set_params(max_iter=1).fit(x, y)
    time.sleep(0 if small else 0.2)  # lets the last peer's spinning threads go to sleep
    benchmark.pedantic(lambda: next(waiting).fit(x, y), rounds=len(models))
    for model in waiting:
        model.fit(x, y)
    assert all(model.n_iter_ == model.max_iter for model in models)
    scores = accuracies[name, peer] = [model.score(x_test, y_test) for model in models]
    benchmark.extra_info.update(accuracy=np.mean(scores), deviation=np.std(scores, ddof=1))
    print(f"\n{name}, {peer}: accuracy {np.mean(scores):.4f} ± {np.std(scores, ddof=1):.4f}")
    if all((name, each) in accuracies for each in PEERS):
        ours, theirs = (accuracies[name, each] for each in PEERS)
        noise = np.sqrt((np.var(ours, ddof=1) + np.var(theirs, ddof=1)) / len(ours))
        assert abs(np.mean(ours) - np.mean(theirs)) <= 3 * noise


def test_an_epoch_on_a_memory_mapped_array(benchmark, tmp_path):
    """Ten times Fashion-MNIST's 70,000 images: 2.2 GB."""
    small = benchmark.disabled
    x, y, x_test, y_test = _data("fashion-mnist", small)
    images, labels = np.concatenate([x, x_test]), np.tile(np.concatenate([y, y_test]), 10)
    images = np.tile(images, 4 if small else 1)  # or the labels would weigh too much beside them
    path = tmp_path / "x.f32"
    with path.open("wb") as file:
        for _ in range(10):
            images.tofile(file)
    mapped = np.memmap(path, np.float32, "r", shape=(len(labels), images.shape[1]))
    model = estimators.MLPClassifier((16,) if small else (256, 256), max_iter=1, random_state=0)
    benchmark.group = f"memory-mapped {mapped.shape}: 1 epoch"
    tracemalloc.start()
    try:
        benchmark.pedantic(model.fit, (mapped, labels), rounds=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        path.unlink()
    benchmark.extra_info["peak_bytes"] = peak
    print(f"\nmemory-mapped: {peak / 1e6:.0f} MB of arrays beside {mapped.nbytes / 1e6:.0f} MB")
    assert peak < mapped.nbytes / 10
    assert model.score(mapped[:1000], labels[:1000]) > 0.8
