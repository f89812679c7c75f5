"""A large value that local workers map from one file, so that none is sent a copy."""

import mmap
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_ALIGNMENT = 64  # of each array in the file


@dataclass(frozen=True)
class Shared:
    """It pickles as the name of its file, and unpickles as the value itself."""

    value: Any
    path: Path
    spans: list[slice]  # of each array, and last of the rest

    def __reduce__(self) -> tuple[Any, ...]:
        return _mapped, (self.path, self.spans)


@contextmanager
def shared(value: Any, private: Path) -> Iterator[Shared]:
    """Keep a value's file until the block ends, in a folder that no entry can read."""
    arrays: list[pickle.PickleBuffer] = []
    rest, spans = pickle.dumps(value, 5, buffer_callback=arrays.append), []
    with TemporaryDirectory(dir=private, ignore_cleanup_errors=True) as folder:
        with (path := Path(folder, "value")).open("wb") as file:
            for content in (*(array.raw() for array in arrays), memoryview(rest)):
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append(slice(file.tell(), file.tell() + len(content)))
                file.write(content)
        yield Shared(value, path, spans)


def _mapped(path: Path, spans: list[slice]) -> Any:
    with path.open("rb") as file:
        view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    *arrays, rest = (view[span] for span in spans)
    return pickle.loads(rest, buffers=arrays)
