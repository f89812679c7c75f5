"""A cache of a long log's fold, so that a command pays only for the windows that it touches.

It is disposable, and the verifier never reads it. The file is one pickle of the state, followed by
the pickles of its large parts, each of which is unpacked on first use.
"""

import mmap
import pickle
from collections import UserDict, UserList
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from blake3 import blake3

from arena.core.home import private_folder
from arena.league.protocol.state import State
from arena.ledger import Reader
from arena.ledger.files import write_file


def load(log: Reader) -> State | None:
    """Return the state at some earlier size of this very log, if one was saved."""
    with suppress(OSError, EOFError, ValueError, pickle.PickleError), _path(log).open("rb") as file:
        stamp, size, head, lengths = pickle.load(file)
        if stamp == _stamp(log, size):
            view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            ends = accumulate(lengths, initial=file.tell())
            state: State = pickle.loads(head, buffers=[view[a:b] for a, b in pairwise(ends)])
            return state
    return None


def save(log: Reader, state: State) -> None:
    windows = {
        name: replace(_packed(window), rounds=[_packed(round_) for round_ in window.rounds])
        for name, window in state.windows.items()
    }
    parts: list[pickle.PickleBuffer] = []
    slim = replace(state, windows=windows, owners=_pack(state.owners))
    head = pickle.dumps(slim, 5, buffer_callback=parts.append)
    views = [part.raw() for part in parts]
    index = pickle.dumps((_stamp(log, state.size), state.size, head, list(map(len, views))))
    with suppress(OSError):
        write_file(_path(log), b"".join([index, *views]), 0o600)


def _path(log: Reader) -> Path:
    # By folder, so that a stranger's copy of a league cannot stand in for the host's own.
    return private_folder("cache") / blake3(bytes(log.folder.resolve())).hexdigest(16)


def _stamp(log: Reader, size: int) -> tuple[list[str], str]:
    """Tie a snapshot to its last event, and to the code that folded it."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return [event.hash for event in log.events(size - 1, size)], blake3(source).hexdigest()


def _packed(holder: Any) -> Any:
    parts = {field.name: getattr(holder, field.name) for field in fields(holder)}
    large = {name: part for name, part in parts.items() if isinstance(part, dict | list | _Packed)}
    large.pop("rounds", None)  # few, and packed one by one
    return replace(holder, **{name: _pack(part) for name, part in large.items()})


def _pack(items: Any) -> Any:
    if isinstance(items, _Packed) and "data" not in vars(items):
        return items
    plain = items.data if isinstance(items, _Packed) else items
    return (_PackedDict if isinstance(plain, dict) else _PackedList)(
        len(plain), pickle.dumps(plain)
    )


class _Packed:
    """A collection that knows its length without being unpacked."""

    def __init__(self, length: int, packed: bytes) -> None:
        self._length, self._packed = length, packed

    @cached_property
    def data(self) -> Any:
        return pickle.loads(self._packed)

    def __len__(self) -> int:
        return len(self.data) if "data" in vars(self) else self._length

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._length, pickle.PickleBuffer(self._packed))


class _PackedDict(_Packed, UserDict[Any, Any]): ...  # type: ignore[override]


class _PackedList(_Packed, UserList[Any]): ...  # type: ignore[override]
