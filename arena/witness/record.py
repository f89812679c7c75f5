"""A witness's decisions and memory (c2sp.org/tlog-witness), with no HTTP in them.

    request = "old " size "\\n", up to 63 lines of a consistency proof, "\\n", a signed checkpoint

Each log has one file, which is compared and replaced under a lock, and is durable before the
cosignature leaves. So any number of threads and processes may serve one witness.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from time import time

from arena.core.home import own_key, private_folder
from arena.ledger import Receipt, VerificationError, files, notes
from arena.ledger.events import KEY_ROTATED, announced_key
from arena.ledger.merkle import EMPTY_ROOT, check_consistency

_REQUEST = re.compile(r"old (0|[1-9][0-9]{0,18})\n((?:\S{43}=\n){0,63})\n(.*)", re.DOTALL)


class RefusalError(Exception):
    """A request that is turned down, with the HTTP status and the body that say why."""

    def __init__(self, status: int, body: str) -> None:
        super().__init__(body)
        self.status, self.body = status, body


@dataclass
class _Log:
    keys: list[str]  # Only the last is trusted.
    note: str | None = None  # the latest checkpoint, as cosigned

    @property
    def tree(self) -> tuple[int, bytes]:
        if self.note is None:
            return 0, EMPTY_ROOT
        checkpoint = notes.parse_checkpoint(self.note)
        return checkpoint.size, checkpoint.root


class Witness:
    """The witness called `name`. Its key and its memory are under $ARENA_HOME."""

    def __init__(self, name: str) -> None:
        notes.check_name(name)
        label = f"witness-{hashed(name)[:16]}"
        self.name, self._signing_key = name, own_key(label)
        self.key = notes.cosigner_key(name, self._signing_key)
        self._folder = private_folder(label)

    def follow(self, log_key: str) -> None:
        """Trust this key for the log that it names, whose history so far stays binding."""
        path = self._path(hashed(notes.parse_key(log_key).name))
        with files.lock(self._folder):
            log = _read(path) if path.exists() else _Log([])
            # A start-up script that still names a retired key must not bring it back.
            if log_key not in log.keys:
                _write(path, _Log([*log.keys, log_key], log.note))

    def followed(self) -> list[str]:
        return sorted(_read(path).keys[-1] for path in self._folder.glob("*.json"))

    def latest(self, origin_hash: str) -> str:
        """Return the last checkpoint cosigned for the log whose origin has this SHA-256."""
        known = re.fullmatch(r"[0-9a-f]{64}", origin_hash) and self._path(origin_hash).exists()
        if not (note := known and _read(self._path(origin_hash)).note):
            raise RefusalError(404, "this witness has cosigned nothing for that log")
        return note

    def add_checkpoint(self, request: bytes) -> str:
        """Return the line that cosigns a checkpoint, if that extends the last one cosigned."""
        with _refusing(400):
            if not (match := _REQUEST.fullmatch(request.decode())):
                raise ValueError("expected `old SIZE`, a proof, an empty line and a checkpoint")
            old_size, proof = int(match[1]), list(map(notes.from_base64, match[2].split()))
            new = notes.parse_checkpoint(match[3])
        with self._changing(new.origin) as log:
            with _refusing(403):
                notes.open_checkpoint(new.note, log.keys[-1])
            if old_size > new.size:
                raise RefusalError(400, "the old size is above the checkpoint's")
            size, root = log.tree
            if old_size != size:
                raise RefusalError(409, str(size))
            with _refusing(422):
                check_consistency(size, new.size, proof, root, new.root)
            line = notes.cosign(new.note, self.name, self._signing_key, int(time()))
            log.note = f"{new.text}\n{notes.line_by(new.note, log.keys[-1])}{line}"
        return line

    def rotate_key(self, request: bytes) -> str:
        """Move on to a log's next key, given the receipt of its `key_rotated` event.

        That event must end the very history that was cosigned last, so a handover that is old, or
        is on a fork, is refused.
        """
        with _refusing(400):
            receipt = Receipt.from_json(json.loads(request))
            origin = notes.parse_checkpoint(receipt.checkpoint).origin
            if receipt.event.type != KEY_ROTATED:
                raise ValueError(f"expected the receipt of a {KEY_ROTATED} event")
            key = announced_key(receipt.event)
        with self._changing(origin) as log:
            with _refusing(403):
                signed = receipt.check(log.keys[-1])
                receipt.check(key)
            if (receipt.event.seq + 1, signed.root) != log.tree:
                raise RefusalError(422, "have the handover's own checkpoint cosigned first")
            if key != log.keys[-1]:
                log.keys.append(key)
        return f"{key}\n"

    @contextmanager
    def _changing(self, origin: str) -> Iterator[_Log]:
        path = self._path(hashed(origin))
        if not path.exists():
            raise RefusalError(404, "this witness does not follow that log")
        with files.lock(self._folder):
            yield (log := _read(path))
            _write(path, log)

    def _path(self, origin_hash: str) -> Path:
        return self._folder / f"{origin_hash}.json"


def hashed(origin: str) -> str:
    return sha256(origin.encode()).hexdigest()


def _read(path: Path) -> _Log:
    return _Log(**json.loads(path.read_bytes()))


def _write(path: Path, log: _Log) -> None:
    files.write_file(path, json.dumps(asdict(log)).encode(), 0o600, draft=".draft.tmp")


@contextmanager
def _refusing(status: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, VerificationError, RecursionError) as error:
        raise RefusalError(status, str(error)) from None
