"""Entries beside the house agents, with no league."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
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
from arena.core.models import Json
from arena.entries import Entry
from arena.llm.providers import SHIPPED
from arena.sim.reading import DEFAULTS, ReadOptions
from arena.stats.draws import derive_seed
from arena.tracks.bars import TRACK
from arena.tracks.bars.material import Material
from arena.tracks.bars.rules import BarsRules
from arena.tracks.bars.running import run_agent
from arena.tracks.bars.track import BarsTrack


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
    params: Mapping[str, Json] = field(default_factory=dict)  # by name, for a journal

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
        short = {reference: short_name(reference, entry) for reference, entry in entries.items()}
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


def short_name(reference: str, entry: Entry) -> str:
    if entry.kind != "code":
        return Path(reference).stem if entry.files else entry.spec
    return Path(entry.spec).stem if entry.spec else Path(reference).resolve().name
