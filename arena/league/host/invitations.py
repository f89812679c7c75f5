"""Invitations to a served league. The vault has their hashes, each with the key that used it."""

import secrets

from blake3 import blake3

from arena.league.host.host import Host

UNUSED = b""


def invite(host: Host, count: int = 1) -> list[str]:
    """Return new invitations. Each admits the first entrant's key that commits with it."""
    if not 1 <= count <= 100_000:
        raise ValueError(f"make from 1 to 100,000 invitations at a time, not {count:,}")
    codes = [secrets.token_hex(16) for _ in range(count)]
    host.vault.put({secret_name(code): UNUSED for code in codes})
    return codes


def secret_name(code: str) -> str:
    return f"invitation/{blake3(code.encode()).hexdigest()}"
