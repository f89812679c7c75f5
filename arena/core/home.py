"""Private state under $ARENA_HOME: keys, salts, sealed data and unpublished code."""

import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from blake3 import blake3
from nacl.signing import SigningKey
from platformdirs import user_data_path

from arena.ledger import files


def home() -> Path:
    return Path(os.environ.get("ARENA_HOME") or user_data_path("arena", appauthor=False)).absolute()


def private_folder(*parts: str) -> Path:
    """Return a folder in the home that only its owner can enter."""
    folder = home()
    files.make_folder(folder.parent)
    for part in ("", *parts):
        folder /= part
        if not folder.is_dir():
            folder.mkdir(0o700, exist_ok=True)
            files.sync_folder(folder.parent)
    return folder


def read_key(path: Path) -> SigningKey:
    try:
        return SigningKey(bytes.fromhex(path.read_text("ascii")))
    except ValueError:
        raise ValueError(f"{path} is not a key: expected 64 hexadecimal digits") from None


def write_key(path: Path, key: SigningKey) -> None:
    files.write_file(path, bytes(key).hex().encode() + b"\n", 0o600)


def own_key(role: str) -> SigningKey:
    """Return this user's one key for a role, such as `entrant`. It is made on first use."""
    path = private_folder("keys") / f"{role}.key"
    with files.lock(path.parent):
        if not path.exists():
            write_key(path, SigningKey.generate())
    return read_key(path)


def host_key_path(verifier_key: str) -> Path:
    return private_folder("keys") / f"host-{blake3(verifier_key.encode()).hexdigest(16)}.key"


class Vault:
    """Bytes by name, in one SQLite file, so that many secrets become durable in one sync."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "vault.sqlite"

    def get(self, name: str) -> bytes | None:
        with self._connected() as database:
            row = database.execute("SELECT content FROM secrets WHERE name = ?", [name]).fetchone()
        return bytes(row[0]) if row else None

    def archive(self, digest: str) -> Path:
        """Return where the entry behind a commitment lies, if it is too large for the database."""
        return self.folder / "archives" / f"{digest}.zip"

    def need(self, name: str, what: str) -> bytes:
        content = self.get(name)
        if content is None:
            raise ValueError(f"{what} is not in {self.folder}: restore $ARENA_HOME from a backup")
        return content

    def put(self, secrets: Mapping[str, bytes]) -> None:
        if secrets:
            with self._connected() as database, database:
                database.executemany("REPLACE INTO secrets VALUES (?, ?)", secrets.items())

    def drop(self, names: Collection[str]) -> None:
        if names:
            with self._connected() as database, database:
                database.executemany("DELETE FROM secrets WHERE name = ?", [[n] for n in names])

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self.path.touch(0o600)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database:
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("CREATE TABLE IF NOT EXISTS secrets (name PRIMARY KEY, content)")
                yield database
        except sqlite3.Error as error:
            raise OSError(f"{self.path}: {error}") from None
