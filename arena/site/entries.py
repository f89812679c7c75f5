"""What an entry's page shows. It is gathered from the newest window to the oldest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from arena.core.models import Json
from arena.league.protocol.window import Window
from arena.league.readers import copies
from arena.league.readers.history import PastBoard, place_of
from arena.league.readers.reader import LeagueReader
from arena.site import accounts, places
from arena.site.accounts import Account
from arena.site.addresses import entry_page, row_page
from arena.site.seasons import SeasonSoFar
from arena.site.views import BoardView, Result
from arena.web.charts import Bar, bars

_MOST_HOLDINGS = 20


@dataclass(frozen=True)
class Latest:
    """An entry on the newest board that it stands on."""

    result: Result
    title: str
    place: int | None
    placed: int  # how many have a place
    gained: int | None  # places, since the board before; None if it is new
    rivals: Sequence[Json]  # those just ahead and just behind
    caveats: Sequence[str]
    curve: Markup
    places: Markup
    account: Account | None
    scales: Mapping[str, float]  # signed ÷ quoted prices, as after a split

    @property
    def holdings(self) -> Markup:
        held = self.account.held if self.account else {}
        largest = [Bar(*each) for each in held.items()][:_MOST_HOLDINGS]
        if len(held) > _MOST_HOLDINGS:
            rest = sum(held.values()) - sum(bar.value or 0 for bar in largest)
            largest.append(Bar(f"{len(held) - _MOST_HOLDINGS:,} others", rest))
        cash = Bar("Cash", 1 - sum(held.values()), muted=True)
        return bars("Shares of its equity at the last close", [*largest, cash], ".1%")


@dataclass
class EntryView:
    name: str
    house: bool = False
    results: list[Result] = field(default_factory=list)
    standings: list[Result] = field(default_factory=list)
    unscored: list[str] = field(default_factory=list)  # windows with no board for it yet
    latest: Latest | None = None

    @property
    def records(self) -> list[list[Result]]:
        """Rows that share their columns share a table."""
        tables = defaultdict(list)
        for result in (*self.standings, *self.results):
            tables[result.track, tuple(result.columns)].append(result)
        return list(tables.values())


class Entries:
    def __init__(self, league: LeagueReader) -> None:
        self._league = league
        self.by_page: dict[str, EntryView] = {}

    def of(self, row: Json) -> EntryView:
        house = row["role"] != "entrant"
        return self.by_page.setdefault(row_page(row), EntryView(row["name"], house))

    def add_unscored(self, window: Window) -> None:
        scored = window.field_in(window.published[-1]) if window.published else {}
        for name in window.entries.keys() - scored.keys():
            self.by_page.setdefault(entry_page(name), EntryView(name)).unscored.append(window.name)

    def add_board(
        self,
        window: Window,
        view: BoardView,
        boards: Sequence[PastBoard],
        season: SeasonSoFar | None,
    ) -> None:
        """`boards` end with this one, and are those that places are followed over."""
        rows = view.board.rows
        for row in rows:
            self.of(row).results.append(view.result(row))
        new = {row["name"]: row for row in rows if not (self.of(row).latest or view.cancelled)}
        if not new:
            return
        held = season.by_name(window) if season else accounts.of_window(self._league, window, new)
        dated = len({board.window for board in boards}) == 1
        standings = places.by_entry(boards, dated)
        flags = {row["name"]: row for row in rows if row.get("near_copy_of")}
        about_copies = set(copies.caveats(window, flags))
        shared = [caveat for caveat in view.board.caveats if caveat not in about_copies]
        order = {row["name"]: at for at, row in enumerate(view.placed)}
        for name, row in new.items():
            near = view.placed[max(order[name] - 1, 0) : order[name] + 2] if name in order else []
            self.of(row).latest = Latest(
                result=view.result(row),
                title=view.board.title,
                place=place_of(row),
                placed=len(view.placed),
                gained=view.moves.get(name, 0),
                rivals=[each for each in near if each is not row],
                caveats=[*shared, *copies.caveats(window, {name: row} if name in flags else {})],
                curve=view.chart_of(row),
                places=places.chart(standings.get(name, ()), dated),
                account=held.get(name),
                scales=window.scales,
            )
