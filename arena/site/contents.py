"""Every file of the site. Boards are built one at a time, so only one's outcomes are in memory."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from markupsafe import Markup

from arena.contest.boards import PROVENANCE
from arena.core.models import Json
from arena.datasets.loading import DatasetInfo, bundled
from arena.league.protocol.state import Window
from arena.league.readers import boards
from arena.league.readers.address import Address
from arena.league.readers.reader import LeagueReader
from arena.league.readers.status import status
from arena.scoring.display import EVIDENCE
from arena.site.addresses import Listing, entry_page, row_page, window_page
from arena.site.reasoning import Decision, models_decisions
from arena.site.views import BoardView, Result
from arena.site.windows import flat_rules, timeline
from arena.tracks import find_track
from arena.web import pages

_TEMPLATES = Path(__file__).with_name("templates")

Files = Iterator[tuple[str, str]]


@dataclass
class _Entry:
    """What an entry's page shows, gathered from the newest window to the oldest."""

    name: str
    house: bool = False
    results: list[Result] = field(default_factory=list)
    standings: list[Result] = field(default_factory=list)
    unscored: list[str] = field(default_factory=list)  # windows with no board yet
    featured: Result | None = None
    chart: Markup = field(default_factory=Markup)
    caveats: list[str] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)  # of a language model


def site_files(league: LeagueReader) -> Files:
    """Yield each file's name and text."""
    return _Site(league).files()


class _Site:
    def __init__(self, league: LeagueReader) -> None:
        self.league = league
        self.status = status(league)
        self.windows = list(reversed(league.state.windows.values()))
        self.summaries: dict[str, Json] = {w["name"]: w for w in self.status["windows"][::-1]}
        self.datasets = {info.name: info for info in bundled()}
        self.entries: dict[str, _Entry] = {}  # by page
        tracks = [window.rules.track for window in self.windows] or [league.state.rules.track]
        self.shared = {
            "league": self.status,
            "now": league.now(),
            "windows": list(self.summaries.values()),
            "tracks": {name: find_track(name) for name in dict.fromkeys(tracks)},
            "evidence": EVIDENCE,
            "provenance": PROVENANCE,
            "window_page": window_page,
            "entry_page": entry_page,
        }

    def files(self) -> Files:
        latest = None
        scored = [window for window in self.windows if window.published]
        front = next((w for w in scored if not w.cancelled), scored[0] if scored else None)
        for window in self.windows:
            view = self._board(window)
            yield from self._window_pages(window, view)
            if window is front:
                latest = view
        title = self.league.title
        yield "index.html", self._render("index", title, view=latest, data=self._data(front))
        yield "windows.html", self._render("windows", "Windows")
        yield from self._standings_pages()
        yield from self._entry_pages()
        yield from self._guide_pages()
        yield from self._verify_pages()
        yield "style.css", pages.stylesheet()

    def _render(self, template: str, title: str, **context: Any) -> str:
        return pages.render(_TEMPLATES / f"{template}.html", title=title, **self.shared, **context)

    def _board(self, window: Window) -> BoardView | None:
        scored = window.published[-1].scores if window.published else {}
        for name in window.entries:
            if name not in scored or name not in window.field_in(window.published[-1]):
                self.entries.setdefault(entry_page(name), _Entry(name)).unscored.append(window.name)
        if not window.published:
            return None
        board = boards.board(self.league, window.name)
        marks = " (cancelled)" if window.cancelled else " (interim)" * board.interim
        home = window_page(window.name)
        view = BoardView(board, window.rules.track, window.name + marks, home, window.trials)
        self.summaries[window.name]["certified"] = [row["name"] for row in view.certified]
        self.summaries[window.name]["leader"] = view.leader and view.leader["name"]
        decisions = models_decisions(self.league, window)
        for row in board.rows:
            entry, result = self._entry(row), view.result(row)
            entry.results.append(result)
            if not entry.featured:
                entry.featured, entry.chart = result, view.chart_of(row)
                entry.caveats = list(board.caveats)
                entry.decisions = decisions.get(row["name"], [])
        return view

    def _entry(self, row: Json) -> _Entry:
        return self.entries.setdefault(row_page(row), _Entry(row["name"], row["role"] != "entrant"))

    def _data(self, window: Window | None) -> DatasetInfo | None:
        """Return the catalogue's word on a window's data, if that came with the product."""
        source = window and (window.rounds[-1].data.event if window.rounds else window.terms).source
        return self.datasets.get(source.name) if source and source.origin == "bundled" else None

    def _window_pages(self, window: Window, view: BoardView | None) -> Files:
        title, home = f"Window {window.name}", window_page(window.name)
        commitments = Listing(window.commitments, home, "commitments")
        page = self._render(
            "window",
            title,
            summary=self.summaries[window.name],
            view=view,
            data=self._data(window),
            steps=timeline(window),
            rules=flat_rules(window),
            window=window,
            listing=commitments,
        )
        yield home, page
        yield from self._later_pages("more_commitments", title, commitments, window=window)
        if view:
            yield from self._later_pages("more_rows", title, view.listing, view=view)

    def _later_pages(self, template: str, title: str, listing: Listing, **context: Any) -> Files:
        for number in listing.numbers[1:]:
            page = self._render(template, title, listing=listing, number=number, **context)
            yield listing.address(number), page

    def _standings_pages(self) -> Files:
        views = []
        for board in boards.standings(self.league):
            assert board.field
            track = self.league.state.windows[board.windows[0]].rules.track
            home = f"standings-{track}-{board.evidence}.html"
            views.append(BoardView(board, track, "Standings", home, board.field.commitments))
        for view in views:
            title = view.board.title
            for row in view.board.rows:
                self._entry(row).standings.append(view.result(row))
            yield view.home, self._render("pool", title, view=view)
            yield from self._later_pages("more_rows", title, view.listing, view=view)
        yield "standings.html", self._render("standings", "Standings", views=views)

    def _entry_pages(self) -> Files:
        owners = self.league.state.owners
        for address, entry in self.entries.items():
            records = defaultdict(list)  # rows that share their columns share a table
            for result in (*entry.standings, *entry.results):
                records[result.track, tuple(result.columns)].append(result)
            key = None if entry.house else owners[entry.name.lower()][1]
            context = {"entry": entry, "records": list(records.values()), "key": key}
            yield address, self._render("entry", entry.name, **context)
        listed = sorted(self.entries.items(), key=lambda item: item[1].name.lower())
        yield "entries.html", self._render("entries", "Entries", entries=listed)

    def _guide_pages(self) -> Files:
        taking = next((w for w in self.windows if w.takes_entries(self.league.now())), None)
        entering = {"address": Address.of(self.league.folder), "taking": taking}
        yield "guide.html", self._render("guide", "Guide", **entering)
        yield "join.html", self._render("join", "Enter", **entering)

    def _verify_pages(self) -> Files:
        state = self.league.state
        page = self._render(
            "verify",
            "Verify this league",
            quoted_key=shlex.quote(self.status["key"]),
            created=state.created,
            attestations=state.attestations,
        )
        yield "verify.html", page
        yield "checkpoint.txt", self.status["checkpoint"]
