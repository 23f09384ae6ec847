"""Where one call's workers fetch the rows and post their progress. When it closes, they stop."""

import abc
import contextlib
import importlib
import mmap
import os
import pickle
import shutil
import struct
import tempfile
import uuid
from collections.abc import Mapping
from typing import Any

from ..._models._dataset import Packed
from .._best_of import Tally

_TALLY = struct.Struct("3d")  # the updates of many runs may not fit in 64 bits
_ALIGNMENT = 64


class Board(abc.ABC):
    """It is pickled with every order, so it holds no data itself."""

    seconds_between_visits = 0.05

    def __init__(self) -> None:
        self.name = f"rsgcore-{uuid.uuid4().hex}"

    @abc.abstractmethod
    def open(self, data: Packed) -> None: ...

    @abc.abstractmethod
    def tallies(self) -> dict[int, Tally]:
        """What has been posted, by each job's place."""

    @abc.abstractmethod
    def close(self) -> None: ...

    @abc.abstractmethod
    def fetch(self) -> Packed | None:
        """On a worker. None if the board is closed, or out of its reach."""

    @abc.abstractmethod
    def visit(self, tallies: Mapping[int, Tally]) -> bool:
        """On a worker: post its jobs' progress, and return whether the board is still open."""


class Folder(Board):
    """Temporary files. The workers on this machine map the rows, and so share one copy."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = self.name  # which does not exist

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def open(self, data: Packed) -> None:
        buffers: list[pickle.PickleBuffer] = []
        outline, spans = pickle.dumps(data, 5, buffer_callback=buffers.append), []
        try:
            self._folder = os.path.join(tempfile.gettempdir(), self.name)
            os.mkdir(self._folder, 0o700)
            with open(self._path("rows"), "xb") as file:
                for buffer in buffers:
                    start = file.tell()
                    spans.append(slice(start, start + file.write(buffer.raw())))
                    file.write(bytes(-file.tell() % _ALIGNMENT))
            with open(self._path("outline"), "xb") as file, open(self._path("tallies"), "xb"):
                pickle.dump((outline, spans), file)
        except OSError:  # with no room on the disk, the rows go through the executor
            self.close()

    def tallies(self) -> dict[int, Tally]:
        with contextlib.suppress(OSError, struct.error), open(self._path("tallies"), "rb") as file:
            posted = enumerate(_TALLY.iter_unpack(file.read()))
            return {place: (int(a), int(b), int(c)) for place, (a, b, c) in posted if b}
        return {}

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def fetch(self) -> Packed | None:
        try:
            if os.lstat(self._folder).st_uid != os.getuid():  # never unpickle another user's file
                return None
            with open(self._path("outline"), "rb") as file:
                outline, spans = pickle.load(file)
            with open(self._path("rows"), "rb") as file:
                rows = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except OSError:
            return None
        data: Packed = pickle.loads(outline, buffers=[rows[span] for span in spans])
        return data

    def visit(self, tallies: Mapping[int, Tally]) -> bool:
        with contextlib.suppress(OSError), open(self._path("tallies"), "r+b", 0) as file:
            for place, tally in tallies.items():
                file.seek(place * _TALLY.size)
                file.write(_TALLY.pack(*tally))
        return os.path.exists(self._path("tallies"))


class Scheduler(Board):
    """A data set that is published on Dask's scheduler.

    Scattered data would die with the workers that hold it, and Dask drops and sends again the
    copies that no task needs at the moment.
    """

    seconds_between_visits = 0.25

    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client

    def __getstate__(self) -> dict[str, Any]:
        return {"name": self.name}

    def open(self, data: Packed) -> None:
        self._client.publish_dataset(_Opaque(data), name=self.name)

    def tallies(self) -> dict[int, Tally]:
        posted = self._client.get_metadata([self.name], {})
        return {int(place): (a, b, c) for place, (a, b, c) in posted.items()}

    def close(self) -> None:
        if self._client.status == "running":
            self._client.unpublish_dataset(self.name)
            self._client.set_metadata([self.name], {})

    def fetch(self) -> Packed | None:
        self._client = importlib.import_module("distributed").get_client()
        found: _Opaque | None = self._client.get_dataset(self.name, default=None)
        return None if found is None else found.data

    def visit(self, tallies: Mapping[int, Tally]) -> bool:
        if self.name not in self._client.list_datasets():
            return False
        for place, tally in tallies.items():
            self._client.set_metadata([self.name, str(place)], tally)
        return True


class _Opaque:
    """Dask would search a tuple for futures, and send its parts one by one."""

    def __init__(self, data: Packed) -> None:
        self.data = data
