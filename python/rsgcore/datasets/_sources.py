"""Where data sets live: on this machine, and on the web."""

import dataclasses
import os
from pathlib import Path

from .._support import _progress
from . import _formats


@dataclasses.dataclass(frozen=True)
class Source:
    name: str
    credit: str
    address: str
    checksums: dict[str, str]  # each file's SHA-256
    system_folder: Path | None = None


def _idx_files(*checksums: str) -> dict[str, str]:
    kinds = ("images-idx3-ubyte.gz", "labels-idx1-ubyte.gz")
    names = [f"{part}-{kind}" for part in ("train", "t10k") for kind in kinds]
    return dict(zip(names, checksums, strict=True))


MNIST = Source(
    "mnist",
    "Y. LeCun, C. Cortes and C. Burges, The MNIST Database of Handwritten Digits",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
    _idx_files(
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    ),
)

FASHION_MNIST = Source(
    "fashion-mnist",
    "H. Xiao, K. Rasul and R. Vollgraf (Zalando Research), Fashion-MNIST",
    "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
    _idx_files(
        "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
        "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
        "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
        "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    ),
    Path("/usr/share/datasets/fashion-mnist"),
)

CIFAR10 = Source(
    "cifar10",
    "A. Krizhevsky and G. Hinton, CIFAR-10",
    "https://www.cs.toronto.edu/~kriz/",
    {"cifar-10-binary.tar.gz": "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"},
)


def home(source: Source, folder: str | os.PathLike[str] | None) -> Path:
    if folder is not None:
        return Path(folder).expanduser()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "rsgcore"
    return Path(os.environ.get("RSG_DATA") or cache).expanduser() / source.name


def find_idx(
    source: Source, name: str, folder: str | os.PathLike[str] | None, download: bool
) -> Path:
    """The gzipped file `name`, or the same unpacked under either of its usual names."""
    own = home(source, folder)
    unpacked = name.removesuffix(".gz")
    for place in filter(None, [own, source.system_folder if folder is None else None]):
        for variant in (name, unpacked, unpacked.replace("-idx", ".idx")):
            if (place / variant).is_file():
                return place / variant
    return fetch(source, name, own, download)


def find_cifar(folder: str | os.PathLike[str] | None, download: bool) -> Path:
    """The folder of its unpacked batches, or else its archive."""
    own = home(CIFAR10, folder)
    for unpacked in (own, own / _formats.CIFAR_FOLDER):
        if all((unpacked / name).is_file() for name in _formats.CIFAR_BATCHES):
            return unpacked
    (name,) = CIFAR10.checksums
    return fetch(CIFAR10, name, own, download)


def fetch(source: Source, name: str, folder: Path, download: bool) -> Path:
    """The file `name` in `folder`. A download takes that name only once its checksum is right."""
    path, address = folder / name, source.address + name
    if path.is_file():
        return path
    if not download:
        raise FileNotFoundError(f"{path} is missing: pass download=True, or get it from {address}")

    import http.client  # slow to import, and rarely needed

    partial = folder / f"{name}.{os.urandom(4).hex()}.partial"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        if (checksum := _download(address, partial)) != source.checksums[name]:
            raise OSError(f"its SHA-256 is {checksum}, not {source.checksums[name]}")
        partial.replace(path)
    except (OSError, http.client.HTTPException) as error:
        raise OSError(
            f"could not download {address}: {error}. You can put the file in {folder} yourself"
        ) from error
    finally:
        partial.unlink(missing_ok=True)
    return path


def _download(address: str, path: Path) -> str:
    """Returns the SHA-256 of what it wrote."""
    import hashlib
    import urllib.request

    digest = hashlib.sha256()
    with urllib.request.urlopen(address, timeout=60) as response, path.open("wb") as file:
        size = response.headers.get("Content-Length", "")
        total = int(size) if size.isdigit() else None
        name = address.rpartition("/")[2]
        with _progress.bar(None, lambda: (name, file.tell(), total), "B") as redraw:
            while chunk := response.read(1 << 16):
                digest.update(chunk)
                file.write(chunk)
                if redraw:
                    redraw()
    return digest.hexdigest()
