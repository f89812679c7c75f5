"""A large value that local workers map from one file, so that none is sent a copy."""

import mmap
import pickle
import threading
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from arena.core.home import private_folder

_ALIGNMENT = 64  # of each array in the file


class Shared(ExitStack):
    """Pickles as the name of a file, which is written then and lasts until the block ends.

    The file is under $ARENA_HOME, which no entry can read. A worker is given the value itself.
    """

    def __init__(self, value: Any, folder: Path | None = None) -> None:
        super().__init__()
        self.value, self._folder = value, folder
        self._lock, self._written = threading.Lock(), list[Any]()

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            self._written = self._written or self._write()
        return _mapped, tuple(self._written)

    def _write(self) -> list[Any]:
        parent = self._folder or private_folder("scratch")
        folder = self.enter_context(TemporaryDirectory(dir=parent, ignore_cleanup_errors=True))
        arrays: list[pickle.PickleBuffer] = []
        rest, spans = pickle.dumps(self.value, 5, buffer_callback=arrays.append), []
        with (path := Path(folder, "value")).open("wb") as file:
            for content in (*(array.raw() for array in arrays), memoryview(rest)):
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append(slice(file.tell(), file.tell() + len(content)))
                file.write(content)
        return [path, spans]


def _mapped(path: Path, spans: list[slice]) -> Any:
    with path.open("rb") as file:
        view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    *arrays, rest = (view[span] for span in spans)
    return pickle.loads(rest, buffers=arrays)
