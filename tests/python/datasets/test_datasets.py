"""The loaders, on small files in the real formats. Downloads come from a local folder's URL."""

import dataclasses
import gzip
import hashlib
import struct
import tarfile

import numpy as np
import pytest

from rsgcore import cli, datasets
from rsgcore.datasets import _formats, _sources

IMAGES = np.random.default_rng(0).integers(256, size=(9, 28, 28), dtype=np.uint8)
LABELS = np.arange(9, dtype=np.uint8)
NAMES = list(_sources.MNIST.checksums)
SOURCES = {"MNIST": datasets.load_mnist, "FASHION_MNIST": datasets.load_fashion_mnist}


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """An empty folder that stands in for the web, so that no test can reach the real one."""
    monkeypatch.setenv("RSG_DATA", str(tmp_path / "cache"))
    folder = tmp_path / "server"
    folder.mkdir()
    for name in (*SOURCES, "CIFAR10"):
        change(monkeypatch, name, address=folder.as_uri() + "/", system_folder=None)
    return folder


def change(monkeypatch, source, **fields):
    monkeypatch.setattr(_sources, source, dataclasses.replace(getattr(_sources, source), **fields))


def checksums(folder, names):
    return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in names}


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def write_idx(folder, rename=str, pack=gzip.compress):
    for name, array in zip(NAMES, [IMAGES[:6], LABELS[:6], IMAGES[6:], LABELS[6:]], strict=True):
        (folder / rename(name)).write_bytes(pack(idx(array)))


def assert_holds(split, images, labels, training):
    assert (split.x_train.dtype, split.y_train.dtype) == (np.float32, np.int64)
    assert len(split.x_train) == len(split.y_train) == training
    x = np.concatenate([split.x_train, split.x_test])
    assert np.array_equal(np.round(x * 255), images.reshape(len(images), -1))
    assert np.array_equal(np.concatenate([split.y_train, split.y_test]), labels)


def test_the_digits_ship_with_their_credit():
    split = datasets.load_digits()
    assert (split.x_train.shape, split.x_test.shape) == ((1442, 64), (355, 64))
    assert (split.x_train.min(), split.x_train.max()) == (0, 1)
    assert set(np.bincount(split.y_test)) <= {34, 35, 36}
    assert "Alpaydin" in split.credit


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("rename", "pack"),
    [
        (str, gzip.compress),
        (str, bytes),
        (lambda name: name[:-3], bytes),
        (lambda name: name[:-3].replace("-idx", ".idx"), bytes),
    ],
    ids=["gzipped", "unpacked by a browser", "unpacked", "unpacked with a dot"],
)
def test_idx_files_are_read_from_a_folder(tmp_path, source, rename, pack):
    write_idx(tmp_path, rename, pack)
    assert_holds(SOURCES[source](tmp_path), IMAGES, LABELS, 6)


def test_the_system_package_is_used_unless_a_folder_is_named(tmp_path, monkeypatch):
    write_idx(tmp_path)
    change(monkeypatch, "FASHION_MNIST", system_folder=tmp_path)
    assert_holds(datasets.load_fashion_mnist(download=False), IMAGES, LABELS, 6)
    with pytest.raises(FileNotFoundError, match=r"elsewhere.*download=True"):
        datasets.load_fashion_mnist(tmp_path / "elsewhere", download=False)


def test_a_download_is_checked_and_kept(server, tmp_path, monkeypatch):
    write_idx(server)
    change(monkeypatch, "MNIST", checksums=checksums(server, NAMES))
    assert_holds(datasets.load_mnist(), IMAGES, LABELS, 6)
    assert {path.name for path in (tmp_path / "cache" / "mnist").iterdir()} == set(NAMES)
    assert_holds(datasets.load_mnist(download=False), IMAGES, LABELS, 6)


@pytest.mark.parametrize(("served", "message"), [(True, "its SHA-256 is"), (False, "No such file")])
def test_a_failed_download_leaves_nothing_behind(server, tmp_path, served, message):
    if served:
        write_idx(server)
    with pytest.raises(OSError, match=f"could not download.*{message}.*put the file in"):
        datasets.load_mnist(tmp_path / "own")
    assert not list((tmp_path / "own").iterdir())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (NAMES[0], gzip.compress(idx(IMAGES))[:-50], "ended before"),
        (NAMES[0], idx(IMAGES)[:-1], "bytes for a shape of"),
        (NAMES[0], b"<html>Not found</html>", "not an IDX file"),
        (NAMES[0], b"", "not an IDX file"),
        (NAMES[1], idx(LABELS), "9 labels for 6 images"),
        (NAMES[1], idx(LABELS[:6] + 5), "label 10 at row 5"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named(tmp_path, name, content, message):
    write_idx(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} is damaged.*{message}"):
        datasets.load_mnist(tmp_path)


def test_cifar_is_read_unpacked_or_from_its_archive(server, tmp_path, monkeypatch):
    records = np.random.default_rng(0).integers(256, size=(12, 3073), dtype=np.uint8)
    records[:, 0] %= 10
    folder = tmp_path / _formats.CIFAR_FOLDER
    folder.mkdir()
    for name, batch in zip(_formats.CIFAR_BATCHES, np.split(records, 6), strict=True):
        (folder / name).write_bytes(batch.tobytes())
    (name,) = _sources.CIFAR10.checksums
    with tarfile.open(server / name, "w:gz") as archive:
        archive.add(folder, folder.name)
    change(monkeypatch, "CIFAR10", checksums=checksums(server, [name]))
    for place in (tmp_path, folder, None):
        assert_holds(datasets.load_cifar10(place), records[:, 1:], records[:, 0], 10)

    (folder / "test_batch.bin").write_bytes(b"short")
    with pytest.raises(ValueError, match=r"test_batch\.bin has 5 bytes"):
        datasets.load_cifar10(folder)
    (server / name).write_bytes((server / name).read_bytes()[:20000])
    with pytest.raises(ValueError, match="is damaged"):
        datasets.load_cifar10(server)


def test_the_demo_takes_a_named_data_set_from_a_folder(tmp_path, capsys):
    write_idx(tmp_path)
    assert cli.main(["demo", "mnist", "--folder", str(tmp_path), "--iterations", "5"]) == 0
    assert "mnist, 6 rows to train on and 3 to test" in capsys.readouterr().out
