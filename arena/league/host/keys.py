"""A host's key and private state: rotating the one, and backing up and restoring both.

A backup is a zip file. It holds `league` (the league's id), `key`, and each secret under `vault/`.
The files of large entries are under `archives/`.
"""

import re
import shutil
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from nacl.signing import SigningKey

from arena.core.home import Vault, host_key_path, write_key
from arena.core.times import show
from arena.league.host.host import Host, stored_key
from arena.league.protocol.state import State
from arena.league.readers.reader import LeagueReader
from arena.ledger import files, verifier_key
from arena.ledger.events import announced_key

_VAULT, _ARCHIVES = "vault/", "archives/"


def history(league: LeagueReader) -> list[str]:
    """Return every key that a league has had, oldest first."""
    later = (announced_key(receipt.event) for receipt in league.log.handovers())
    return [league.state.created.event.key, *later]


def rotate(host: Host) -> str:
    """Hand a league to a new key, in an event that both keys sign, and return the new one."""
    host.refresh()  # which refuses a league that this release cannot read
    signing_key = SigningKey.generate()
    key = verifier_key(host.log.origin, signing_key)
    # Stored first: a crash may leave a key that nothing uses, but never a league without one.
    write_key(host_key_path(key), signing_key)
    with host.writing():  # for its guards
        host.log.rotate_key(signing_key)
    return key


def new_key_file(path: Path) -> SigningKey:
    """Make a key for an entrant or for signing boards."""
    if path.exists():
        raise ValueError(f"{path} exists, and a key is never replaced: choose another name")
    write_key(path, key := SigningKey.generate())
    return key


def back_up(host: Host, path: Path) -> int:
    """Write all of a league's private state to one file, and return how many secrets it holds."""
    if path.resolve().is_relative_to(host.folder.resolve()):
        raise ValueError(f"{path} would be public, inside the league: put the backup elsewhere")
    if path.exists() and _league_of(path) != host.state.id:
        raise ValueError(f"{path} exists, and is no backup of this league: choose another name")
    with host.log.locked():  # The key and the secrets are then those of one moment.
        key, secrets = stored_key(host.log.key), dict(_secrets(host.vault))
    with files.writing(path, 0o600) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("league", host.state.id)
        archive.writestr("key", bytes(key))
        for name, content in secrets.items():
            archive.writestr(_VAULT + name, content)
            if (large := _archive_of(host.vault, name)) and large.exists():
                archive.write(large, _ARCHIVES + name)
    return len(secrets)


def restore(folder: str | Path, path: Path) -> list[str]:
    """Add a backup to this home, replacing nothing. Return what the league still lacks."""
    league, members = LeagueReader(folder), _members(path)
    if members["league"] != league.state.id.encode():
        raise ValueError(f"{path} is the backup of another league than {folder}")
    key, key_path = SigningKey(members["key"]), host_key_path(league.log.key)
    if verifier_key(league.log.origin, key) == league.log.key:
        write_key(key_path, key)
    elif not key_path.exists():
        raise ValueError(
            f"{path} does not hold the league's present key: "
            "give a backup made since the last rotation, and the newest copy of the league"
        )
    vault = Host(folder).vault
    kept = {name.removeprefix(_VAULT): members[name] for name in members if name.startswith(_VAULT)}
    present = {name for name, _ in _secrets(vault)}
    _restore_archives(path, vault)
    vault.put({name: content for name, content in kept.items() if name not in present})
    return [
        what for name, what in _needed(league.state) if name not in kept and name not in present
    ]


def _archive_of(vault: Vault, secret: str) -> Path | None:
    entry = re.fullmatch(r"entry/([0-9a-f]{64})", secret)
    return entry and vault.archive(entry[1])


def _restore_archives(path: Path, vault: Vault) -> None:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            target = _archive_of(vault, name.removeprefix(_ARCHIVES))
            if name.startswith(_ARCHIVES) and target and not target.exists():
                with archive.open(name) as source, files.writing(target, 0o600) as file:
                    shutil.copyfileobj(source, file)


def _needed(state: State) -> Iterator[tuple[str, str]]:
    for window in state.windows.values():
        if not window.finished or (window.withheld and not window.cancelled):
            yield f"salt/{window.terms.seed_commitment}", f"the salt of window {window.name}"
        for name, committed in window.entries.items() if not window.finished else ():
            if committed.event.held:
                yield f"entry/{committed.event.digest}", f"entry {name} of window {window.name}"
            for bar, decision in window.decisions.get(name, {}).items():
                if not decision.opened:
                    what = f"the weights of {name} for {show(bar)} in window {window.name}"
                    yield f"decision/{decision.posted.event.digest}", what


def _secrets(vault: Vault) -> Iterator[tuple[str, bytes]]:
    vault.get("")  # A league with no secret yet has no table.
    with closing(sqlite3.connect(vault.path, timeout=60)) as database:
        yield from database.execute("SELECT name, content FROM secrets")


def _members(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            # Nothing is compressed, so the file's size bounds the memory that this takes.
            if not any(member.compress_type for member in archive.infolist()):
                small = {name for name in archive.namelist() if not name.startswith(_ARCHIVES)}
                if not archive.testzip():
                    return {name: archive.read(name) for name in {"league", "key", *small}}
    except (zipfile.BadZipFile, KeyError, EOFError, RuntimeError):
        pass
    raise ValueError(f"{path} is damaged, or is not a file that `arena key backup` wrote")


def _league_of(path: Path) -> str | None:
    try:
        return _members(path)["league"].decode()
    except ValueError:
        return None
