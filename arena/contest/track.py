"""What a kind of contest must supply. The lifecycle, verifier, SQL and site know only this.

    load ─ data ─▶ prepare ─ material ─▶ run ─ trajectory ─▶ replay ─ outcome ─▶ score ─▶ rows

Data, trajectories and outcomes are flat Arrow tables (see `arena.core.tables`). `prepare`, `replay`
and `score` are signed, so they must give the same bits on every machine, however entries are
batched. What is only shown, such as `explain`, `curves` and `holdings`, may improve in any
release. A track that can also be played bar by bar has a `season`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from dataclasses import field as default
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa

from arena.contest.holdings import HOLDINGS, Statement
from arena.contest.methods import NEWEST_METHOD, AddedRule
from arena.core.columns import Column
from arena.core.dataset import Dataset, Origin
from arena.core.models import Json, Model
from arena.core.tables import digest, first_difference
from arena.entries import Entry, Kind
from arena.entries.failures import EntryFailedError, Failure
from arena.scoring.field import Curves, Evidence, Field, Fingerprint, Role, Scores

if TYPE_CHECKING:
    from arena.sim.panel.arrivals import Arrivals
    from arena.sim.reading import ReadOptions, Table

HOUSE_SUFFIX = "@house"

RulesT = TypeVar("RulesT", bound=Model)
MaterialT = TypeVar("MaterialT")
AgentT = TypeVar("AgentT")


@dataclass(frozen=True)
class Setting(Generic[RulesT]):
    """All that a window's material may depend on."""

    data: pa.Table
    rules: RulesT
    seed: bytes
    scored_from: np.datetime64 | None = None  # in a forward window, earlier bars are only shown
    briefing: str = ""
    tables: Mapping[str, pa.Table] = default(default_factory=dict)  # as in `Dataset`
    opens_known: bool = True  # otherwise a bar may have opened before its cutoff
    ahead: Sequence[np.datetime64] = ()  # a season's scheduled bars; `data` is then its history
    arrivals: "Arrivals | None" = None  # a season's features and news, which grow with each bar


@dataclass(frozen=True)
class Conditions:
    """How the machine at hand runs an entry. No score may depend on it."""

    trusted: bool = False  # run code outside the sandbox
    scratch: Path | None = None  # private, and kept until the run is recorded, for resuming
    memory: bytes = b""  # in a season, from the entry's last `Run`
    # In a season, where to leave a process running for the entry's next bar. Each gets closed.
    kept: dict[str, Any] | None = None


@dataclass(frozen=True)
class Run:
    """An entry's trajectory, or why it has none. The log is never made public."""

    trajectory: pa.Table | None
    failure: Failure | None = None
    log: str = ""
    memory: bytes = b""  # in a season; private, and never read by the league

    @classmethod
    def of(
        cls, opening: AbstractContextManager[AgentT], record: Callable[[AgentT], pa.Table]
    ) -> Self:
        """Open an agent and record it. Its `log`, if it has one, is complete once it is closed."""
        agent = None
        try:
            with opening as agent:
                trajectory = record(agent)
        except EntryFailedError as error:
            return cls.failed(error, getattr(agent, "log", ""))
        return cls(trajectory, log=getattr(agent, "log", ""))

    @classmethod
    def failed(cls, error: EntryFailedError, log: str, memory: bytes = b"") -> Self:
        log = "\n".join(filter(None, (log.rstrip(), error.detail)))
        return cls(None, error.failure, log, memory)


@dataclass(frozen=True)
class HouseAgent:
    entry: Entry
    role: Role = "reference"


class Season(ABC):
    """What a track carries from one bar of a season to the next, such as prices and accounts.

    For each bar, host and verifier have every entry `decide`, and then `settle` those trajectories.
    It must pickle, and depend only on its `Setting` and on what it has settled.
    """

    @abstractmethod
    def decide(self, name: str, entry: Entry, conditions: Conditions) -> Run:
        """Return one entry's decision for the next bar, and its memory. It changes nothing here.

        All trajectories have the same columns, and no metadata. A live entry's `posted.json` holds
        what it posted, or null. Calls may come on several threads at once.
        """

    @abstractmethod
    def settle(
        self, data: pa.Table, seed: bytes, trajectories: Mapping[str, pa.Table | None]
    ) -> Mapping[str, pa.Table]:
        """Move on by one bar, and return the rows that each entry's outcome gains, if any.

        An entry with None made no decision. A new name has just joined, and none ever leaves. A
        model's trajectory may date from before the last bars. Nobody knew `seed` at the cutoff.
        All rows have the same columns and metadata, which replaces that of earlier bars.

        Raises:
            ValueError: If a trajectory is malformed.
        """

    def holdings(self) -> pa.Table:
        """Return the `HOLDINGS` of the bar that was last settled."""
        return HOLDINGS.empty_table()


class Track(ABC, Generic[RulesT, MaterialT]):
    """One kind of contest. Bad input raises ValueError; a fault of the machine, OSError.

    A new track supplies the first group: three attributes and seven methods. Everything after it
    has a default.
    """

    # Required of every track

    rules_model: type[RulesT]  # with the newest method's defaults
    gates: ClassVar[Mapping[str, str]]  # each gate's name, and when it passes
    columns: ClassVar[Sequence[Column]]

    @abstractmethod
    def load(self, source: str, rules: RulesT, secret: bytes) -> Dataset:
        """Read the file or dataset that a host names, or generate one from `secret`."""

    @abstractmethod
    def admit(self, entry: Entry, rules: RulesT) -> None:
        """Raise ValueError if this track cannot take such an entry. Runs none of its code."""

    @abstractmethod
    def prepare(self, setting: Setting[RulesT]) -> MaterialT:
        """Build what `run` and `replay` work on. It must pickle."""

    @abstractmethod
    def run(self, name: str, entry: Entry, material: MaterialT, conditions: Conditions) -> Run:
        """Record an entry's raw decisions. A fault of the entry is returned, never raised."""

    @abstractmethod
    def replay(self, trajectories: Sequence[pa.Table], material: MaterialT) -> list[pa.Table]:
        """Return each trajectory's outcome, with no agent. A malformed one raises ValueError."""

    @abstractmethod
    def score(self, field: Field, rules: RulesT) -> Scores:
        """Judge and order a field."""

    @abstractmethod
    def explain(self, row: Json) -> list[str]:
        """Say in plain words why a row is not ranked: one sentence for each cause."""

    # Optional: rules that differ between methods

    since: ClassVar[int] = 1  # the first method that has it
    added_rules: ClassVar[Sequence[AddedRule]] = ()

    # Optional: entries, house agents and replays

    runs_code: ClassVar[bool] = True  # an entry's files are a program, and so need the sandbox
    briefs: ClassVar[bool] = False  # its entries are told the window's briefing
    replays_field: ClassVar[bool] = False  # `replay` compares entries, so it is given all at once
    stand_in: ClassVar[str] = "synthetic"  # the source that a dry run generates

    def recognises(self, entry: Entry) -> bool:
        """Say whether an entry is plainly written for this track, where no league says so."""
        return False

    def house(self, rules: RulesT) -> Mapping[str, HouseAgent]:
        """Return the built-in agents that stand on every board, by name."""
        return {}

    def house_is_public(self, rules: RulesT, origin: Origin) -> bool:
        """Say whether the house agents' code is anyone's to run, on data of that origin."""
        return True

    def first_difference(self, left: pa.Table, right: pa.Table) -> str | None:
        """Say where two trajectories differ by more than a rerun may, or return None."""
        return first_difference(left, right)

    # Optional: where data comes from, and who may have seen it

    tables: ClassVar[Sequence[str]] = ()  # the names of those that it reads beside the data
    generators: ClassVar[Container[str]] = ()  # the sources that `load` makes from a secret

    def read_options(self) -> "ReadOptions":
        """Return how `load` reads a file of prices."""
        from arena.sim.reading import ReadOptions

        return ReadOptions(method_1=self.method == 1)

    def adopt(self, dataset: Dataset) -> Dataset:
        """Return prices that were read elsewhere as `load` would have read them."""
        return dataset

    def generates(self, data: pa.Table, source: str, rules: RulesT, secret: bytes) -> bool:
        """Say whether `secret` gives this data. A host's `source` never names a file to read."""
        if source not in self.generators:
            return False
        made = self.load(source, rules, secret)
        used = self.used(Setting(made.table, rules, b""))
        return made.origin == "generated" and digest(used) == digest(data)

    def shipped(self) -> Sequence[Dataset]:
        """Return the datasets that came with this method, and so are never sealed."""
        return ()

    def overlaps(self, data: pa.Table, known: pa.Table, rules: RulesT) -> bool:
        """Say whether someone who has `known` has seen what `data` would score."""
        return bool(data.equals(known))

    # Optional: what is published, and what is kept back

    public_keys: ClassVar[Sequence[str]] = ()  # shown beside the score while results are withheld

    def used(self, setting: Setting[RulesT]) -> pa.Table:
        """Return only the data that entries are shown or scored on. No more is ever published."""
        return setting.data

    def used_tables(self, setting: Setting[RulesT]) -> Mapping[str, pa.Table]:
        """Return as much of the named tables as entries are shown, where there are any."""
        return setting.tables

    def secret_from(self, setting: Setting[RulesT]) -> np.datetime64:
        """Return the time of the first bar that training data may not have."""
        return np.datetime64(setting.data["time"].to_numpy().min())

    def without_remarks(self, trajectory: pa.Table, kind: Kind, material: MaterialT) -> pa.Table:
        """Drop what an entry said beyond its decisions, which could repeat private data.

        The result earns the same score, and a second call changes nothing.
        """
        return trajectory

    # Optional: what a host is told at the opening

    def scored_bars(self, material: MaterialT) -> int | None:
        """Return how many bars a window scores, on a track that has them."""
        return None

    def cautions(self, material: MaterialT) -> tuple[str, ...]:
        """Return what a host should know of this data before anyone enters."""
        return ()

    def too_short(
        self, bars: int, rules: RulesT, commitments: int, evidence: Evidence
    ) -> str | None:
        """Return a warning if a window of so many bars could certify nobody."""
        return None

    def check_size(self, rules: RulesT, bars: int, symbols: int) -> None:
        """Raise ValueError if some entry's tables for a window might be too large for a league."""

    # Optional: live entries' posts

    def post_columns(self, rules: RulesT) -> Sequence[str]:
        """Return the headers of a table that `read_post` takes."""
        return "symbol", "weight"

    def read_post(
        self, table: "Table", symbols: Sequence[str], bar: datetime | None = None
    ) -> Mapping[str, Any]:
        """Return what a table posts for `bar`. `symbols` are the window's, if it names any."""
        from arena.sim.reading.series import check_dated

        check_dated(table, bar)
        column = table.require("weight", "target_weight", "target")
        weights, marked = table.amounts(column)
        # Under such a header a workbook's 0.6 is 60%, and a typed 0.6 is not.
        if "%" in column and (bare := (abs(weights) > 0) & ~marked).any():
            problem = "may be a share or a percentage: add % to each, or drop it from the header"
            raise table.error(column, int(bare.argmax()), problem)
        names = table.unique(table.require("symbol", "ticker", "asset", *table.unnamed))
        return dict(zip(names, weights.tolist(), strict=True))

    def admit_weights(self, weights: Mapping[str, Any], rules: RulesT) -> None:
        """Raise ValueError for what a live entry may not post: by symbol, a number or a tuple."""

    # Optional: seasons, for which `check_season` and `season` go together

    outcome_order: ClassVar[Sequence[str]] = ()  # what a season sorts its rows by, before their bar

    def check_season(self, rules: RulesT) -> None:
        """Raise ValueError unless a season can be played under these rules."""
        raise ValueError("this track has no seasons: leave out [season]")

    def season(self, setting: Setting[RulesT]) -> Season:
        """Return a season as it stands before its first bar."""
        raise NotImplementedError

    def history_bars(self, rules: RulesT) -> int:
        """Return how many bars entries are shown before a season's first."""
        return 1

    def decision_bars(self, rules: RulesT, bars: int) -> range:
        """Return which of so many scheduled bars entries decide before."""
        return range(bars)

    # Optional, and never signed: boards

    certifies: ClassVar[bool] = True  # passing its gates shows skill
    key_columns: ClassVar[Sequence[str]] = ("score",)  # those that come first on a small screen
    diagnostic_columns: ClassVar[Sequence[Column]] = ()

    def caveats(self, field: Field) -> Sequence[str]:
        """Say what a board's reader should know of how its outcomes came about."""
        return ()

    def diagnose(self, field: Field, rules: RulesT, rows: Sequence[Json]) -> Mapping[str, Json]:
        """Return further figures by competitor, which decide nothing."""
        return {}

    def curves(self, field: Field, rules: RulesT) -> Curves | None:
        """Return what a board's chart shows."""
        return None

    def fingerprints(self, field: Field) -> Mapping[str, Fingerprint]:
        """Return a series by competitor, in which two correlate if one is a copy of the other."""
        return {}

    # Optional, and never signed: the site and SQL

    has_holdings: ClassVar[bool] = False  # its entries hold shares of their equity in symbols

    def describe(self, rules: RulesT) -> Sequence[str]:
        """Say in a few plain sentences what entries do, and what places them."""
        return ()

    def decisions(self, trajectory: pa.Table) -> pa.Table:
        """Return a trajectory in the shape that suits SQL."""
        return trajectory

    def prices(self, data: pa.Table) -> pa.Table | None:
        """Return a row for each `time` and `symbol`, with its `close`, if the data has such."""
        return data if {"time", "symbol", "close"} <= set(data.column_names) else None

    def holdings(
        self, trajectories: Mapping[str, pa.Table], material: MaterialT, first_seed: bool = False
    ) -> Iterable[pa.Table]:
        """Replay trajectories, and give their `HOLDINGS` by stretches of bars, oldest first."""
        return ()

    def statements(self, trajectory: pa.Table, last: int) -> list[Statement]:
        """Return the first seed's `last` decisions, oldest first. A season's come as one table."""
        return []

    # The same for every track

    def __init__(self, method: int = NEWEST_METHOD) -> None:
        self.method = method

    def read_rules(self, values: Json, where: str = "the track's rules") -> RulesT:
        """Return the rules that `values` amount to under this method."""
        for rule in self._later_rules():
            if rule.left_out_of(values) != values:
                raise ValueError(f"{where}: method {self.method} has no rule `{rule.key}`")
            values = rule.assumed_in(values)
        return self.rules_model.parse(values, where, method=self.method)

    def write_rules(self, rules: RulesT) -> Json:
        """Spell out every rule that this method has, so that a later default changes nothing."""
        values = rules.model_dump(mode="json", by_alias=True)
        for rule in self._later_rules():
            values = rule.left_out_of(values)
        return values

    def _later_rules(self) -> list[AddedRule]:
        return [rule for rule in self.added_rules if rule.since > self.method]


def house_names(house: Iterable[str], taken: Container[str]) -> dict[str, str]:
    """Map each house agent's name on a board to its own. An entrant may take the plain one."""
    return {name + HOUSE_SUFFIX if name in taken else name: name for name in house}
