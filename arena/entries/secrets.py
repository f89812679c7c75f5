"""An entry goes to the host, and may be published. So it must hold nobody's key."""

import io
import re
import tarfile
import zipfile
from codecs import BOM_UTF8, BOM_UTF16
from collections.abc import Iterable, Iterator
from contextlib import suppress

from arena.entries.contents import PIECE, streamed
from arena.entries.entry import Entry

_KEY_FILE = re.compile(rb"[0-9a-fA-F]{64}")
_PEM_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\n)+[A-Za-z0-9+/]{40}")
_BACKUP = re.compile(rb"PK\x03\x04.{26}league.{,200}PK\x03\x04.{26}key", re.DOTALL)
_PADDING = b" \t\r\n\0" + BOM_UTF8 + BOM_UTF16  # what editors and shells add to a key's digits
_SMALL = 1 << 10  # bytes: no key file is larger
_MOST_UNPACKED = 16 << 20  # of a tar file, which may unpack to any size


def check_no_secrets(entry: Entry, own_key: bytes | None = None) -> None:
    """Raise ValueError if a file is a key or a backup, or spells out `own_key` anywhere."""
    for name, size, pieces in streamed(entry.files):
        for secret in _secrets_in(size, pieces, own_key):
            raise ValueError(
                f"the entry's file {name} holds {secret}, and an entry can become public: "
                "move that out of the entry"
            )


def _secrets_in(size: int, pieces: Iterable[bytes], own_key: bytes | None) -> Iterator[str]:
    start = end = b""
    for piece in pieces:
        start, text = start or piece, end[-_SMALL:] + piece
        if own_key and own_key.hex().encode() in text.lower():
            yield "your signing key"
        if b"PRIVATE KEY-----" in text and _PEM_KEY.search(text):
            yield "a private key"
        end = end[-PIECE:] + piece
    if size < _SMALL and _KEY_FILE.fullmatch(start.translate(None, _PADDING)):
        yield "a signing key (64 hexadecimal digits and nothing else)"
    if start.startswith(b"SQLite format 3\0") and b"CREATE TABLE secrets" in start[:65_536]:
        yield "the secrets of an $ARENA_HOME"
    members = _members(end) if start.startswith(b"PK") else _tar_members(start)
    if {"league", "key"} <= members or _BACKUP.match(start):
        yield "the backup of a league's key"
    if any(member.endswith((".key", "vault.sqlite")) for member in members):
        yield "an archive of keys"


def _members(end: bytes) -> set[str]:
    """A zip file lists its members at its end."""
    try:
        with zipfile.ZipFile(io.BytesIO(end)) as archive:
            return set(archive.namelist())
    except Exception:  # zipfile's errors share no narrower base
        return set()


def _tar_members(start: bytes) -> set[str]:
    """A tar file, packed or not, names each member before its content."""
    names = set()
    # It ends in an error where `start` does, and tarfile's share no narrower base.
    with suppress(Exception), tarfile.open(fileobj=io.BytesIO(start), mode="r|*") as archive:
        for member in archive:
            names.add(member.name)
            if member.offset_data + member.size > _MOST_UNPACKED:
                break
    return names
