"""A league wherever it is: in a folder, behind a server, or copied to a static host."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from arena.core.http import is_url
from arena.core.models import Json
from arena.league.protocol.requests import Client
from arena.league.readers.reader import LeagueReader
from arena.league.readers.status import status


def client_at(place: str, invitation: str | None = None) -> Client:
    """Return where entries are handed in: a server, or a folder on its host's machine."""
    if is_url(place):
        from arena.league.client.remote import HttpClient

        return HttpClient(place, invitation)
    from arena.league.host.host import Host
    from arena.league.host.intake import FolderClient

    return FolderClient(Host(place))


@contextmanager
def league_at(place: str, blobs: bool = True) -> Iterator[LeagueReader]:
    """Yield a league to read: its folder, or a temporary copy of what is at its URL."""
    if not is_url(place):
        yield LeagueReader(place)
        return
    from arena.league.readers.mirror import mirrored

    with mirrored(place, blobs=blobs) as folder:
        yield LeagueReader(folder)


def status_at(place: str) -> Json:
    document: Json = _ask(place, "status", {}, status, blobs=False)
    return document


def board_at(place: str, window: str | None = None, version: int | None = None) -> Json:
    from arena.league.readers.boards import board

    query = {"window": window, "version": version}
    document: Json = _ask(place, "board", query, lambda it: board(it, window, version).to_json())
    return document


def standings_at(place: str) -> list[Json]:
    from arena.league.readers.boards import standings

    return list(_ask(place, "standings", {}, lambda it: [b.to_json() for b in standings(it)]))


def _ask(
    place: str, route: str, query: Json, project: Callable[[LeagueReader], Any], blobs: bool = True
) -> Any:
    if is_url(place):
        from arena.league.client.remote import HttpClient, NoServerError

        with suppress(NoServerError):
            return HttpClient(place).get(route, **query)
    with league_at(place, blobs) as league:
        return project(league)
