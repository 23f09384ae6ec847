"""The folder in which an unfinished run keeps its seed and its checkpoints."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from .._files import _saving
from .._support import _arguments
from . import _output

_OWN_FILES = re.compile(r"seed|(pre)?train(\.(layer|run)\d+)*\.safetensors|\.rsg-\d+-\d+\.tmp")


def fresh_seed() -> int:
    """Short enough to type, and for any reader of JSON."""
    return _arguments.seed(None) % 10**9


class Folder:
    """The seed has a file of its own, since it splits the rows before there is any checkpoint."""

    def __init__(self, path: str, resume: bool, seed: int | None) -> None:
        """It writes nothing yet."""
        self._path, self._seed_file = Path(path), Path(path, "seed")
        self._resumed = self._seed_file.is_file()
        if self._path.exists() and not (self._path.is_dir() and self._holds_nothing_else()):
            raise ValueError(f"{path} is not a checkpoint's folder: give another as --checkpoint")
        if self._resumed and not resume:
            raise ValueError(f"{path} holds an unfinished run: add --resume, or delete that folder")
        if resume and not self._resumed:
            _output.note(f"{path} holds no run to resume, so this one starts from the beginning")
        self.seed = fresh_seed() if seed is None else _arguments.seed(seed)
        if self._resumed:
            with _arguments.blaming(str(self._seed_file)):
                self.seed = _arguments.seed(int(self._seed_file.read_text()))
            if seed not in (None, self.seed):
                raise ValueError(f"the run in {path} has --seed {self.seed}, not {seed}")

    def _holds_nothing_else(self) -> bool:
        names = [file.name for file in self._path.iterdir()]
        if self._resumed:
            return True
        return all(name.startswith(".rsg-") for name in names)  # killed as it saved the seed

    def file(self, stage: str) -> Path:
        return self._path / f"{stage}.safetensors"

    def _remove(self) -> None:
        """The seed goes last, so that what a kill leaves can still be resumed."""
        with contextlib.suppress(OSError):
            for file in sorted(self._path.iterdir(), key=lambda file: file == self._seed_file):
                if _OWN_FILES.fullmatch(file.name):
                    file.unlink()
            self._path.rmdir()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """It is removed at the end, unless there is work in it that --resume could go on from."""
        self._path.mkdir(exist_ok=True)
        _saving.write(self._seed_file, f"{self.seed}\n".encode())
        try:
            yield
        except KeyboardInterrupt:
            raise KeyboardInterrupt("the same command with --resume goes on from here") from None
        except (ValueError, TypeError, ArithmeticError):
            if not self._resumed:
                self._remove()
            raise
        except (OSError, MemoryError):
            if not any(self._path.glob("*.safetensors")):
                self._remove()
            raise
        self._remove()
