"""The scoring half of every track whose outcomes follow `arena.scoring.outcome`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, TypeVar

import numpy as np

from arena.contest.track import MaterialT, Track
from arena.core.columns import Column
from arena.core.dataset import Dataset
from arena.core.models import Json
from arena.scoring import caveats, diagnostics, method1, pooling, reasons
from arena.scoring.board import score_records
from arena.scoring.columns import COLUMNS, DIAGNOSTIC_COLUMNS
from arena.scoring.deflation import min_bars
from arena.scoring.field import Competitor, Curves, Evidence, Field, Fingerprint, Scores
from arena.scoring.gates import GATES, field_trials
from arena.scoring.market_ratios import MarketRatios
from arena.scoring.records import Record
from arena.scoring.rules import ScoringRules
from arena.scoring.sharing import Bars
from arena.sim.market import Market
from arena.sim.wording import counted
from arena.stats.arrays import Floats
from arena.stats.risk import equity_of_rows

RulesT = TypeVar("RulesT", bound=ScoringRules)

_OWN_SHARE = 0.05  # of its deviation: an entry whose edge has less only holds the market


class TradingTrack(Track[RulesT, MaterialT]):
    """A subclass loads data, runs entries and replays them; this class judges the outcomes."""

    gates = GATES
    key_columns = ("annual_sharpe", "raw_return")
    columns: ClassVar[Sequence[Column]] = COLUMNS
    diagnostic_columns: ClassVar[Sequence[Column]] = DIAGNOSTIC_COLUMNS

    def score(self, field: Field, rules: RulesT) -> Scores:
        records = [self._record(*pair, field) for pair in pooling.record_parts(field)]
        trials = pooling.shared_trials(field)
        if self.method == 1:
            return method1.score_records(records, rules, trials)
        looks = pooling.looks(field)
        return score_records(records, rules, trials, looks=looks, interim=field.interim)

    def _record(self, who: Competitor, parts: Sequence[pooling.Part], field: Field) -> Record:
        least = 0 if self.method == 1 else pooling.MIN_FITTED_BARS
        return pooling.record_of(who, parts, field, least)

    def adopt(self, dataset: Dataset) -> Dataset:
        if self.method > 1:
            return dataset
        table = Market.from_table(dataset.table).only_priced().to_table()
        return replace(dataset, table=table, splits=())

    def caveats(self, field: Field) -> Sequence[str]:
        return caveats.caveats(field)

    def too_short(
        self, bars: int, rules: RulesT, commitments: int, evidence: Evidence
    ) -> str | None:
        least = min_bars(field_trials(commitments, evidence))
        if bars >= least:
            return None
        return (
            f"This window has {counted(bars, 'scored bar')}, and certifying skill takes at least "
            f"{least:,}. Its board will give places, and certify nobody."
        )

    def describe(self, rules: RulesT) -> Sequence[str]:
        certified = (
            "Skill is certified only if the edge is too large to be the luckiest of all the "
            "attempts made in this league, which can take years of data."
        )
        if self.method == 1:
            return [f"An entry's edge is what it earns beyond cash and the market. {certified}"]
        placed = (
            "Places go by the Sharpe ratio of an entry's edge: what it earns beyond cash and the "
            "market, for the risk that it takes. The highest return need not win."
        )
        fallen = f"An entry that falls over {rules.max_drawdown * 100:g}% from a peak has no place."
        return [placed, *[fallen] * (rules.max_drawdown < 1), certified]

    def explain(self, row: Json) -> list[str]:
        return reasons.explain(row)

    def diagnose(self, field: Field, rules: RulesT, rows: Sequence[Json]) -> Mapping[str, Json]:
        entries = {}
        for competitor, parts in pooling.record_parts(field):
            if performance := self._record(competitor, parts, field).performance:
                entries[competitor.name] = performance, pooling.conduct_of(parts, performance)
        return diagnostics.diagnose(entries, rows, rules)

    def fingerprints(self, field: Field) -> Mapping[str, Fingerprint]:
        """Return edges, since the returns of all who hold the market are alike."""
        found = {}
        for who, parts in pooling.record_parts(field):
            own = self._record(who, parts, field).performance
            if own and own.edge.std() > _OWN_SHARE * own.returns.std():
                found[who.name] = Fingerprint(_clock(parts), own.edge, _choices(parts))
        return found

    def curves(self, field: Field, rules: RulesT) -> Curves | None:
        """Return the growth of 1 in each record. A line is NaN before its entry joined."""
        records = [
            (who, parts) for who, parts in pooling.record_parts(field) if who.outcomes and parts
        ]
        if not records:
            return None
        times = max((_clock(parts) for _, parts in records), key=len)
        lines = {who.name: _equity(parts, len(times)) for who, parts in records}
        luck = [lines[who.name] for who, _ in records if who.role == "luck"]
        in_order = (np.diff(times) > 0).all()
        return Curves(
            label="Growth of 1, after costs",
            x=times.astype("M8[us]") if in_order else np.arange(1, len(times) + 1),
            lines=lines,
            luck_band=(np.fmin.reduce(luck), np.fmax.reduce(luck)) if luck else None,
            origin=1.0,
        )


def _clock(parts: Sequence[pooling.Part]) -> Bars:
    return np.concatenate([part.window.times[part.counted] for part in parts])


def _choices(parts: Sequence[pooling.Part]) -> float:
    """Count a weight for each symbol, each time that the whole portfolio was turned over.

    Two entries that buy and hold among three symbols are often alike, however long they hold.
    """
    market = parts[0].window.market
    traded, held = (
        pooling.average_seeds([part.grid(name) for part in parts])
        for name in ("turnover", "gross_exposure")
    )
    if market == MarketRatios() or not held.any():
        return math.inf
    return market.symbols * max(1, float(traded.sum() / held.max()) / 2)


def _equity(parts: Sequence[pooling.Part], bars: int) -> Floats:
    equity = equity_of_rows(pooling.average_seeds([part.grid("return") for part in parts]))
    return np.concatenate([np.full(bars - len(equity), np.nan), equity])
