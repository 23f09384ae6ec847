"""Reading the IDX and CIFAR file formats."""

import gzip
import math
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Images = tuple[Bytes, Bytes]  # a row of pixels, and a label, for each

CIFAR_FOLDER = "cifar-10-batches-bin"
CIFAR_BATCHES = (*(f"data_batch_{i}.bin" for i in range(1, 6)), "test_batch.bin")
_CIFAR_RECORD = 1 + 3 * 32 * 32

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}

GZIP = b"\x1f\x8b"
GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)


def _damaged(path: Path, cause: object) -> ValueError:
    return ValueError(f"{path} is damaged or is not the right file: {cause}")


def gunzip(content: bytes) -> bytes:
    """Judged by the content, because browsers unpack files without renaming them."""
    return gzip.decompress(content) if content.startswith(GZIP) else content


def is_idx(content: bytes) -> bool:
    return len(content) >= 4 and content[:2] == bytes(2) and content[2] in _IDX_TYPES


def idx_array(content: bytes) -> NDArray[Any]:
    """The array in content that `is_idx`, without a copy."""
    header, dtype = struct.Struct(f">4x{content[3]}I"), np.dtype(_IDX_TYPES[content[2]])
    if len(content) < header.size:
        raise ValueError("it is not an IDX file: it ends within its header")
    shape = header.unpack_from(content)
    if len(content) - header.size != math.prod(shape) * dtype.itemsize or 0 in shape:
        raise ValueError(f"it has {len(content) - header.size} bytes for a shape of {shape}")
    return np.frombuffer(content, dtype, offset=header.size).reshape(shape)


def _read_idx(path: Path, dimensions: int) -> Bytes:
    try:
        content = gunzip(path.read_bytes())
        if content[:4] != bytes([0, 0, 8, dimensions]):
            raise ValueError(f"it is not an IDX file of bytes in {dimensions} dimensions")
        return idx_array(content)
    except (ValueError, *GZIP_ERRORS) as error:
        raise _damaged(path, error) from error


def _checked_labels(path: Path, labels: Bytes) -> Bytes:
    if labels.max() > 9:
        raise _damaged(path, f"it has the label {labels.max()} at row {labels.argmax()}")
    return labels


def read_idx_pair(images_path: Path, labels_path: Path) -> Images:
    images, labels = _read_idx(images_path, 3), _read_idx(labels_path, 1)
    if len(images) != len(labels):
        raise _damaged(labels_path, f"it has {len(labels)} labels for {len(images)} images")
    return images.reshape(len(images), -1), _checked_labels(labels_path, labels)


def _cifar_archive(path: Path) -> dict[str, bytes]:
    """The batches, read in memory: nothing is unpacked to disk."""
    import tarfile

    contents = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = member.name.rpartition("/")[2]
                if name in CIFAR_BATCHES and member.isfile():
                    contents[name] = file.read() if (file := archive.extractfile(member)) else b""
    except (tarfile.TarError, *GZIP_ERRORS) as error:
        raise _damaged(path, error) from error
    return contents


def read_cifar(path: Path) -> tuple[Images, Images]:
    """The training and test images, from the archive or from a folder of its batches."""
    if path.is_dir():
        contents = {name: (path / name).read_bytes() for name in CIFAR_BATCHES}
    else:
        contents = _cifar_archive(path)
    batches = []
    for name in CIFAR_BATCHES:
        content = contents.get(name, b"")
        if not content or len(content) % _CIFAR_RECORD:
            raise _damaged(path, f"{name} has {len(content)} bytes, which is not whole images")
        batches.append(np.frombuffer(content, np.uint8).reshape(-1, _CIFAR_RECORD))
    train, test = np.concatenate(batches[:-1]), batches[-1]
    return (
        (train[:, 1:], _checked_labels(path, train[:, 0])),
        (test[:, 1:], _checked_labels(path, test[:, 0])),
    )
