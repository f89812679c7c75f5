"""An entry goes to the host, and may be published. So it must hold nobody's key."""

import io
import re
import zipfile
from codecs import BOM_UTF8, BOM_UTF16
from collections.abc import Iterator

from arena.entries.entry import Entry

_KEY_FILE = re.compile(rb"[0-9a-fA-F]{64}")
_PEM_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\n)+[A-Za-z0-9+/]{40}")
_PADDING = b" \t\r\n\0" + BOM_UTF8 + BOM_UTF16  # what editors and shells add to a key's digits
_SMALL = 1 << 10  # bytes: no key file is larger


def check_no_secrets(entry: Entry, own_key: bytes | None = None) -> None:
    """Raise ValueError if a file is a key or a backup, or spells out `own_key` anywhere."""
    for name, content in entry.files.items():
        for secret in _secrets_in(content, own_key):
            raise ValueError(
                f"the entry's file {name} holds {secret}, and an entry can become public: "
                "move that out of the entry"
            )


def _secrets_in(content: bytes, own_key: bytes | None) -> Iterator[str]:
    if len(content) < _SMALL and _KEY_FILE.fullmatch(content.translate(None, _PADDING)):
        yield "a signing key (64 hexadecimal digits and nothing else)"
    if own_key and own_key.hex().encode() in content.lower():
        yield "your signing key"
    if _PEM_KEY.search(content):
        yield "a private key"
    if content.startswith(b"SQLite format 3\0") and b"CREATE TABLE secrets" in content[:65_536]:
        yield "the secrets of an $ARENA_HOME"
    members = _members(content)
    if {"league", "key"} <= members:
        yield "the backup of a league's key"
    if any(member.endswith((".key", "vault.sqlite")) for member in members):
        yield "an archive of keys"


def _members(content: bytes) -> set[str]:
    if not content.startswith(b"PK"):
        return set()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return set(archive.namelist())
    except Exception:  # zipfile's errors share no narrower base
        return set()
