"""A cache of a long log's fold, so that a command pays only for the windows that it touches.

It is disposable, and the verifier never reads it. The file is a stamp, an index, and a pickle of
each large list or dict of the state. The index is the rest of the state.
"""

import io
import mmap
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from blake3 import blake3

from arena.core.home import private_folder
from arena.league.protocol.state import State
from arena.league.protocol.window import Deferring
from arena.ledger import Reader
from arena.ledger.files import writing


class _Part(NamedTuple):
    start: int
    end: int
    checksum: bytes


class _Packed(NamedTuple):
    """Calling it gives the value."""

    content: memoryview
    checksum: bytes
    path: Path | None = None  # of the cache, if it came from there

    def __call__(self) -> Any:
        if self.path and blake3(self.content).digest() != self.checksum:
            self.path.unlink(missing_ok=True)
            raise OSError("the league's cache was damaged, and is now deleted: repeat the command")
        return pickle.loads(self.content)


def load(log: Reader) -> State | None:
    """Return the state at some earlier size of this very log, if one was saved."""
    with suppress(OSError, EOFError, ValueError, pickle.PickleError), _path(log).open("rb") as file:
        size, stamp, index, length = pickle.load(file)
        view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[file.tell() :]
        if stamp == _stamp(log, size, index) and len(view) == length:
            unpickler = pickle.Unpickler(io.BytesIO(index))
            unpickler.persistent_load = partial(_packed, view, Path(file.name))  # type: ignore[method-assign]
            state: State = unpickler.load()
            return state
    return None


def save(log: Reader, state: State) -> None:
    packer = _Packer(written := io.BytesIO())
    packer.dump(state)
    index = written.getvalue()
    head = pickle.dumps((state.size, _stamp(log, state.size, index), index, packer.length))
    with suppress(OSError), writing(_path(log), 0o600) as file:
        file.writelines([head, *packer.parts])


def shelve(state: State) -> None:
    """Pack what later events seldom touch, since a pickle takes a fraction of the memory."""
    for window in state.windows.values():
        done: list[Deferring] = (
            [window, *window.rounds] if window.finished else [*window.rounds[:-1]]
        )
        for holder in done:
            if held := [name for name in holder.LARGE if name in vars(holder)]:
                packed: dict[str, Any] = {name: _pack(getattr(holder, name)) for name in held}
                holder.deferred = {**vars(holder).get("deferred", {}), **packed}
                for name in (*held, "entries"):
                    vars(holder).pop(name, None)


def _pack(value: Any) -> _Packed:
    content = memoryview(pickle.dumps(value))
    return _Packed(content, blake3(content).digest())


class _Packer(pickle.Pickler):
    """Pickles the index, and sets each large part aside."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.parts: list[bytes | memoryview] = []
        self.length = 0

    def reducer_override(self, holder: Any) -> Any:
        if not isinstance(holder, Deferring):
            return NotImplemented
        kind, large = type(holder), holder.LARGE
        small = {f.name: getattr(holder, f.name) for f in fields(kind) if f.name not in large}  # type: ignore[arg-type]
        return _restore, (kind, small, {name: self._set_aside(holder, name) for name in large})

    def persistent_id(self, value: Any) -> Any:
        return tuple(value) if isinstance(value, _Part) else None

    def _set_aside(self, holder: Deferring, name: str) -> _Part:
        packed = None if name in vars(holder) else holder.deferred[name]
        content, checksum, _ = (
            packed if isinstance(packed, _Packed) else _pack(getattr(holder, name))
        )
        self.parts.append(content)
        self.length += len(content)
        return _Part(self.length - len(content), self.length, checksum)


def _packed(view: memoryview, path: Path, part: tuple[int, int, bytes]) -> _Packed:
    start, end, checksum = part
    return _Packed(view[start:end], checksum, path)


def _restore(
    kind: type[Deferring], small: dict[str, Any], large: dict[str, Callable[[], Any]]
) -> Deferring:
    holder = kind.__new__(kind)
    vars(holder).update(small, deferred=large)
    return holder


def _path(log: Reader) -> Path:
    # By folder, so that a stranger's copy of a league cannot stand in for the host's own.
    return private_folder("cache") / blake3(bytes(log.folder.resolve())).hexdigest(16)


def _stamp(log: Reader, size: int, index: bytes) -> tuple[list[str], str]:
    """Tie an index to its last event, and to the code that folded it."""
    last = [event.hash for event in log.events(size - 1, size)]
    return last, blake3(index, key=code_digest("league")).hexdigest()


@cache
def code_digest(*packages: str) -> bytes:
    folders = (Path(str(import_module(f"arena.{name}").__file__)).parent for name in packages)
    paths = [path for folder in folders for path in sorted(folder.rglob("*.py"))]
    return blake3(b"".join(path.read_bytes() for path in paths)).digest()
