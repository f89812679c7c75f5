"""Every file of the site. Boards are built one at a time, so only one's outcomes are in memory."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from arena.contest.boards import PROVENANCE
from arena.core.models import Json
from arena.datasets.loading import DatasetInfo, bundled
from arena.league.protocol.standings import pools
from arena.league.protocol.window import Window
from arena.league.readers import boards, history
from arena.league.readers.address import Address
from arena.league.readers.reader import LeagueReader
from arena.league.readers.status import status
from arena.scoring.display import EVIDENCE
from arena.site import calendar, places, rules
from arena.site.addresses import Listing, entry_page, window_page
from arena.site.entries import Entries
from arena.site.feed import FEED, atom
from arena.site.seasons import so_far
from arena.site.timeline import timeline
from arena.site.views import BoardView
from arena.tracks import find_track
from arena.web import pages

_TEMPLATES = Path(__file__).with_name("templates")

Files = Iterator[tuple[str, str]]


class Site:
    def __init__(self, league: LeagueReader) -> None:
        self.league = league
        self.status = status(league)
        self.windows = list(reversed(league.state.windows.values()))
        self.summaries: dict[str, Json] = {w["name"]: dict(w) for w in self.status["windows"][::-1]}
        self.datasets = {info.name: info for info in bundled()}
        self.entries = Entries(league)
        self.seasons = {w.name: so_far(league, w) for w in self.windows if w.season and w.published}
        self.history = {
            w.name: self.seasons[w.name].boards if w.name in self.seasons else history.of_window(w)
            for w in self.windows
        }
        self.now, self.address = league.now(), Address.of(league.folder)
        self.url = self.address.url if self.address and not self.address.is_local else None
        for window in self.windows:
            self.summaries[window.name] |= {
                "deadline": window.terms.deadline,
                "coming": calendar.coming(window, self.now),
                "training": bool(window.terms.training),
            }
        tracks = [window.rules.track for window in self.windows] or [league.state.rules.track]
        self.shared = {
            "league": self.status,
            "now": self.now,
            "summaries": self.summaries,
            "windows": list(self.summaries.values()),
            "tracks": {name: find_track(name) for name in dict.fromkeys(tracks)},
            "evidence": EVIDENCE,
            "provenance": PROVENANCE,
            "dates": calendar,
            "ordinal": places.ordinal,
            "place_of": history.place_of,
            "window_page": window_page,
            "entry_page": entry_page,
        }

    def files(self) -> Files:
        """Yield each file's name and text."""
        front = next((w for w in self.windows if w.published and not w.cancelled), None)
        latest = None
        for window in self.windows:
            self.entries.add_unscored(window)
            view = self._board(window) if window.published else None
            yield from self._window_pages(window, view)
            latest = view if window is front else latest
        shown = {"view": latest, "window": front, "data": self._data(front)}
        yield "index.html", self._render("index", self.league.title, **shown)
        yield "windows.html", self._render("windows", "Windows")
        yield from self._standings_pages()
        yield from self._entry_pages()
        yield from self._guide_pages()
        yield from self._verify_pages()
        yield FEED, atom(self.league, f"{self.url}/site/" if self.url else "")
        yield "style.css", pages.stylesheet()

    def _render(self, template: str, title: str, **context: Any) -> str:
        return pages.render(_TEMPLATES / f"{template}.html", title=title, **self.shared, **context)

    def _board(self, window: Window) -> BoardView:
        cancelled, past = bool(window.cancelled), self._boards_up_to(window)
        board = boards.board(self.league, window.name)
        label = window.name + (" (cancelled)" if cancelled else " (interim)" * board.interim)
        moves = places.moves(board.rows, past[-2] if past[1:] else None)
        home, eve = window_page(window.name), window.terms.eve and window.terms.eve.time
        view = BoardView(
            board, window.rules.track, label, home, window.trials, moves, cancelled, eve
        )
        if not cancelled:
            judges_skill = window.track.certifies and not board.interim
            self.summaries[window.name]["certified"] = view.certified if judges_skill else None
            self.summaries[window.name]["leader"] = view.leader and view.leader["name"]
        self.entries.add_board(window, view, past, self.seasons.get(window.name))
        return view

    def _boards_up_to(self, window: Window) -> list[history.PastBoard]:
        """Return a window's own if it has interim ones, or else the last of each like window."""
        if window.season or window.published[0].data.event.interim:
            return self.history[window.name]
        return [
            self.history[other.name][-1]
            for other in reversed(self.windows)
            if other.opened.seq <= window.opened.seq
            and other.rules.track == window.rules.track
            and (other is window or (other.final and not other.cancelled))
        ]

    def _data(self, window: Window | None) -> DatasetInfo | None:
        """Return the catalogue's word on a window's data, if that came with the product."""
        source = window and (window.rounds[-1].data.event if window.rounds else window.terms).source
        return self.datasets.get(source.name) if source and source.origin == "bundled" else None

    def _window_pages(self, window: Window, view: BoardView | None) -> Files:
        title, home = f"Window {window.name}", window_page(window.name)
        commitments = Listing(window.commitments, home, "commitments")
        past = [] if window.cancelled else self.history[window.name]
        leaders = {board.time: name for board in past for name in list(board.places)[:1]}
        page = self._render(
            "window",
            title,
            summary=self.summaries[window.name],
            view=view,
            data=self._data(window),
            steps=timeline(window),
            sentences=rules.sentences(window),
            rules=rules.flat_rules(window),
            months=calendar.months(window, self.now, leaders),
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
        pooled = zip(pools(self.league.state), boards.standings(self.league), strict=True)
        for pool, board in pooled:
            assert board.field
            track, evidence = key = pool.members[-1].pool
            before = history.of_standings(self.league, key, last=2)[: -1 if pool.signed else None]
            moves = places.moves(board.rows, before[-1] if before else None)
            home = f"standings-{track}-{evidence}.html"
            views.append(BoardView(board, track, "Standings", home, board.field.commitments, moves))
        for view in views:
            title = view.board.title
            for row in view.board.rows:
                self.entries.of(row).standings.append(view.result(row))
            yield view.home, self._render("pool", title, view=view)
            yield from self._later_pages("more_rows", title, view.listing, view=view)
        yield "standings.html", self._render("standings", "Standings", views=views)

    def _entry_pages(self) -> Files:
        owners = self.league.state.owners
        for address, entry in self.entries.by_page.items():
            key = None if entry.house else owners[entry.name.lower()][1]
            yield address, self._render("entry", entry.name, entry=entry, key=key)
        listed = sorted(self.entries.by_page.items(), key=lambda item: item[1].name.lower())
        yield "entries.html", self._render("entries", "Entries", entries=listed)

    def _guide_pages(self) -> Files:
        taking = next((w for w in self.windows if w.takes_entries(self.now)), None)
        entering = {"address": self.address, "taking": taking}
        yield "guide.html", self._render("guide", "Guide", **entering)
        yield "join.html", self._render("join", "Enter", **entering)

    def _verify_pages(self) -> Files:
        state = self.league.state
        page = self._render(
            "verify",
            "Verify this league",
            quoted_key=shlex.quote(self.status["key"]),
            quoted_league=shlex.quote(self.url or "LEAGUE"),
            created=state.created,
            attestations=state.attestations,
        )
        yield "verify.html", page
        yield "checkpoint.txt", self.status["checkpoint"]
