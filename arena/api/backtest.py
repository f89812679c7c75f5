"""Entries beside the house agents, with no league."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from arena.agents import packages
from arena.agents.launch import command_agent, http_agent
from arena.api.inputs import Data, RulesLike, as_data, as_rules
from arena.contest.boards import Board
from arena.contest.playing import run_contest
from arena.contest.track import Run
from arena.contest.workers import Workers
from arena.core.dataset import NO_SUPPLEMENT, Dataset, Supplement
from arena.core.models import Json, unknown
from arena.entries import Entry
from arena.llm.providers import SHIPPED
from arena.sim.market import Market
from arena.sim.reading import DEFAULTS, ReadOptions
from arena.sim.stress import SCENARIOS, shocked
from arena.stats.draws import derive_seed
from arena.tracks.bars import TRACK
from arena.tracks.bars.material import Material, scored_bars
from arena.tracks.bars.rules import BarsRules
from arena.tracks.bars.running import run_agent
from arena.tracks.bars.track import BarsTrack

STRESS_RULES: Json = {"synthetic": {"symbols": 6, "bars": 180}, "warmup": 20, "mask": True}
"""A market short enough for one shock to show."""


def read_rules(rules: RulesLike | None = None, sandbox: bool = False, **changes: Any) -> BarsRules:
    """Return a league's rules, or the defaults, with those `changes` that are not None."""
    league = as_rules({} if rules is None else rules)
    if league.track != "bars":
        raise ValueError(f"those are rules for the {league.track} track: give rules for bars")
    if sandbox and league.packages and not league.pins:
        league = league.with_pins(packages.pin(league.packages))
    stated = {key: value for key, value in changes.items() if value is not None}
    return BarsRules.parse(league.track_rules | stated, "rules")


def contest_seed(number: int) -> bytes:
    return derive_seed(b"", "backtest", number)


@dataclass(frozen=True)
class Entrants:
    """Entries by name, and perhaps a command (the row `cmd`) or a server (the row `http`)."""

    entries: Mapping[str, Entry] = field(default_factory=dict)
    command: str | None = None
    address: str | None = None
    trusted: bool = True

    @classmethod
    def load(
        cls,
        references: Iterable[str],
        command: str | None = None,
        address: str | None = None,
        trusted: bool = True,
    ) -> Self:
        """Name each entry after its file, or by its whole path where that would be ambiguous."""
        entries = {reference: Entry.load(reference) for reference in references}
        short = {reference: _short_name(reference, entry) for reference, entry in entries.items()}
        taken = [*short.values(), *cls(command=command, address=address).runs]
        names = {ref: name if taken.count(name) == 1 else ref for ref, name in short.items()}
        return cls({names[ref]: entry for ref, entry in entries.items()}, command, address, trusted)

    @property
    def runs(self) -> dict[str, Callable[[Material], Run]]:
        runs: dict[str, Callable[[Material], Run]] = {}
        if (command := self.command) is not None:
            runs["cmd"] = lambda on: run_agent(
                command_agent(command, on.stage("cmd"), on.rules.limits), on
            )
        if (address := self.address) is not None:
            runs["http"] = lambda on: run_agent(
                http_agent(address, on.stage("http"), on.rules.limits), on
            )
        return runs

    @property
    def names(self) -> list[str]:
        return [*self.entries, *self.runs]


@dataclass(frozen=True)
class Backtest:
    """All that decides a board, but for who takes part."""

    dataset: Dataset
    rules: BarsRules
    seed: int = 0
    trials: int = 1
    track: BarsTrack = TRACK  # of an earlier method, to replay what that captured

    @classmethod
    def on(
        cls,
        data: Data,
        rules: BarsRules,
        seed: int = 0,
        trials: int = 1,
        options: ReadOptions = DEFAULTS,
        track: BarsTrack = TRACK,
        supplement: Supplement = NO_SUPPLEMENT,
    ) -> Self:
        """Load a file, a data frame, a bundled dataset, or a market generated from `seed`."""
        source = data if isinstance(data, str) else as_data(data, options)
        if isinstance(source, str):
            source = track.load(source, rules, contest_seed(seed), options)
        return cls(supplement.added_to(source), rules, seed, trials, track)

    def run(self, entrants: Entrants, workers: Workers | None = None) -> Board:
        # Users pay for their own backtests, so every provider is open to them.
        llm = self.rules.llm.model_copy(update={"providers": tuple(SHIPPED)})
        return run_contest(
            self.track,
            self.rules.model_copy(update={"llm": llm}),
            self.dataset,
            entrants.entries,
            seed=contest_seed(self.seed),
            trusted=entrants.trusted,
            trials=self.trials,
            workers=workers,
            runs=entrants.runs,
        )

    def score(self, name: str, trajectory: pa.Table) -> Board:
        """Return the board that an entry with these decisions would get."""
        seed, runs = contest_seed(self.seed), {name: lambda material: Run(trajectory)}
        return run_contest(
            self.track, self.rules, self.dataset, {}, seed=seed, trials=self.trials, runs=runs
        )

    def stress(
        self, entrants: Entrants, scenarios: Sequence[str], workers: Workers | None = None
    ) -> dict[str, Board]:
        """Return a board for each scenario, laid over the scored bars of the same market."""
        for scenario in scenarios:
            if scenario not in SCENARIOS:
                raise ValueError(unknown("scenario", scenario, list(SCENARIOS)))
        if entrants.address and len(scenarios) > 1:
            raise ValueError(
                "a server could remember one scenario's prices in the next: "
                "name one with --scenario"
            )
        market = Market.from_table(self.dataset.table)
        bars, boards = scored_bars(market, self.rules), {}
        for scenario in scenarios:
            table = shocked(market, scenario, bars, contest_seed(self.seed)).to_table()
            backtest = replace(self, dataset=replace(self.dataset, table=table))
            boards[scenario] = backtest.run(entrants, workers)
        return boards


def stress_rows(boards: Mapping[str, Board]) -> list[Json]:
    """Return how each entrant and reference fared. Made-up shocks rank and certify nobody."""
    rows = [
        {
            "name": row["name"],
            "role": row["role"],
            "scenario": scenario,
            "raw_return": row["raw_return"],
            "max_drawdown": row["max_drawdown"],
            "within_mandate": row["max_drawdown"] is not None
            and "mandate" not in row["failed_gates"],
            "faults": row["faults"],
        }
        for scenario, board in boards.items()
        for row in board.rows
        if row["role"] != "luck"
    ]
    return sorted(rows, key=lambda row: (row["role"] != "entrant", row["name"]))


def _short_name(reference: str, entry: Entry) -> str:
    if entry.kind != "code":
        return Path(reference).stem if entry.files else entry.spec
    return Path(entry.spec).stem if entry.spec else Path(reference).resolve().name
