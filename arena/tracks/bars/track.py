"""The bars track. It imports the readers and the sandbox on use: showing a board needs neither."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from arena.agents import house
from arena.contest.holdings import Statement
from arena.contest.methods import AddedRule
from arena.contest.track import Conditions, HouseAgent, Run, Setting
from arena.core.columns import Column
from arena.core.dataset import Dataset
from arena.core.models import Json, unknown
from arena.entries import Entry, Kind
from arena.scoring.field import Field
from arena.scoring.outcome import with_market_ratios
from arena.sim.market import Market
from arena.sim.overlap import overlaps
from arena.sim.panel.timeline import TABLES
from arena.sim.synthetic import synthetic_market
from arena.stats.draws import derive_seed
from arena.tracks.bars.live import check_weights, run_live
from arena.tracks.bars.material import Material, prepare, scored_bars, used, used_tables
from arena.tracks.bars.replay import holdings, replay
from arena.tracks.bars.rules import BarsRules
from arena.tracks.bars.running import run_agent, run_built_in
from arena.tracks.bars.season import BarsSeason
from arena.tracks.bars.trajectory import blanked, first_difference, long_form, statements
from arena.tracks.trading import TradingTrack

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions

GENERATED = {
    "synthetic": "The market is generated, and has no edge to find.",
    "synthetic-edge": "The market is generated, with a momentum edge planted in it.",
}
# What each kind of entry states freely. A model's cost is the host's own count.
_REMARKS = {"code": ("rationale", "confidence", "cost"), "llm": ("rationale", "confidence")}


class BarsTrack(TradingTrack[BarsRules, Material]):
    rules_model = BarsRules
    added_rules = (
        *TradingTrack.added_rules,
        AddedRule("adjusted", since=2, before=False),
        AddedRule("costs.borrow_rate", since=2, before=0.0),
    )
    briefs = True
    has_holdings = True
    generators = GENERATED
    tables = TABLES
    outcome_order = ("seed",)
    columns = (
        *TradingTrack.columns,
        Column("spent", "Spent", ",.6g", "On a model's calls: dollars, or tokens with no price."),
    )

    def load(
        self, source: str, rules: BarsRules, secret: bytes, options: "ReadOptions | None" = None
    ) -> Dataset:
        if source not in GENERATED:
            return self.adopt(read_dataset(source, options or self.read_options()))
        size, seed = rules.synthetic, derive_seed(secret, source)
        market = synthetic_market(seed, size.symbols, size.bars, edge=source == "synthetic-edge")
        table = replace(market, invented_dates=self.method > 1).to_table()
        return Dataset(table, source, "generated", notes=(GENERATED[source],))

    def admit(self, entry: Entry, rules: BarsRules) -> None:
        if entry.kind == "code":
            from arena.agents.manifest import read_manifest

            read_manifest(entry)
        elif entry.kind == "live":
            if entry.spec:
                raise ValueError("a live entry is written `live:`, with nothing after the colon")
        elif entry.kind == "llm":
            from arena.llm.own_prompt import OwnPrompt

            OwnPrompt.of(entry).check(rules.llm)
        elif entry.spec not in house.BUILT_IN:
            raise ValueError(unknown("built-in agent", entry.spec, [*house.REFERENCES, "random"]))

    def prepare(self, setting: Setting[BarsRules]) -> Material:
        return prepare(
            Market.from_table(setting.data),
            setting.rules,
            setting.seed,
            setting.scored_from,
            setting.briefing,
            self.method,
            tables=setting.tables,
            opens_known=setting.opens_known,
        )

    def check_season(self, rules: BarsRules) -> None:
        for key in ("mask", "start", "end"):
            if getattr(rules, key):
                raise ValueError(
                    f"a season is played on its own dates and symbols: leave out `{key}`"
                )

    def season(self, setting: Setting[BarsRules]) -> BarsSeason:
        return BarsSeason(setting)

    def history_bars(self, rules: BarsRules) -> int:
        return max(rules.warmup, 1)

    def used(self, setting: Setting[BarsRules]) -> pa.Table:
        return used(Market.from_table(setting.data), setting.rules, setting.scored_from).to_table()

    def used_tables(self, setting: Setting[BarsRules]) -> Mapping[str, pa.Table]:
        market = Market.from_table(setting.data)
        return used_tables(setting.tables, market, setting.rules, setting.scored_from)

    def secret_from(self, setting: Setting[BarsRules]) -> np.datetime64:
        """Under a mask the warm-up is secret too, since its returns would name the symbols."""
        market = Market.from_table(setting.data)
        first = 0 if setting.rules.mask else scored_bars(market, setting.rules).start
        return np.datetime64(market.times[first])

    def without_remarks(self, trajectory: pa.Table, kind: Kind, material: Material) -> pa.Table:
        return blanked(trajectory, _REMARKS.get(kind, ()))

    def admit_weights(self, weights: Mapping[str, Any], rules: BarsRules) -> None:
        check_weights(weights, rules.risk)

    def run(self, name: str, entry: Entry, material: Material, conditions: Conditions) -> Run:
        if entry.kind == "live":
            return run_live(entry, material)
        if entry.kind == "llm":
            from arena.llm.trader import Trader, Unmasked

            stage, rules = material.stage(name), material.rules.llm
            real = Unmasked(material.times, material.symbols)
            trader = Trader(entry, stage, rules, conditions.scratch, conditions.memory, real)
            return replace(run_agent(trader, material), memory=trader.memory)
        if entry.kind != "code":
            self.admit(entry, material.rules)
            return run_built_in(name, entry.spec, material)
        from arena.agents.launch import open_agent

        stage, limits = material.stage(name), material.rules.limits
        return run_agent(open_agent(entry, stage, limits, conditions.trusted), material)

    def replay(self, trajectories: Sequence[pa.Table], material: Material) -> list[pa.Table]:
        outcomes = replay(trajectories, material)
        if self.method == 1:
            return outcomes
        return [with_market_ratios(each, material.market_ratios) for each in outcomes]

    def first_difference(self, left: pa.Table, right: pa.Table) -> str | None:
        return first_difference(left, right)

    def diagnose(self, field: Field, rules: BarsRules, rows: Sequence[Json]) -> Mapping[str, Json]:
        """Only entries that cost something have `spent`, so most boards need no column for it."""
        return {
            name: figures | ({"spent": figures["cost"]} if figures.get("cost") else {})
            for name, figures in super().diagnose(field, rules, rows).items()
        }

    def scored_bars(self, material: Material) -> int:
        return len(material.decision_bars)

    def cautions(self, material: Material) -> tuple[str, ...]:
        unpaid = (
            "These prices may leave out dividends. An entry that shorts would pay none: it could "
            "win a place by that, and is not certified. To close the gap, cancel the window, and "
            "open it with dividends, adjusted closes, or --adjusted if the closes allow for them."
        )
        return (unpaid,) if material.venue.tape.dividends_unknown else ()

    def check_size(self, rules: BarsRules, bars: int, symbols: int) -> None:
        rules.check_fits_a_league(bars, symbols)

    def house(self, rules: BarsRules) -> Mapping[str, HouseAgent]:
        return with_luck_floor(house.REFERENCES)

    def overlaps(self, data: pa.Table, known: pa.Table, rules: BarsRules) -> bool:
        market = Market.from_table(data)
        scored = scored_bars(market, rules)
        # The close before the first scored bar is part of that bar's return.
        return overlaps(market.between(scored.start - 1, scored.stop), Market.from_table(known))

    def shipped(self) -> Sequence[Dataset]:
        from arena.datasets.loading import bundled

        return [read_dataset(info.name) for info in bundled(self.method)]

    def decisions(self, trajectory: pa.Table) -> pa.Table:
        return trajectory if "symbol" in trajectory.column_names else long_form(trajectory)

    def describe(self, rules: BarsRules) -> Sequence[str]:
        return [*rules.in_words(), *super().describe(rules)]

    def holdings(
        self, trajectories: Mapping[str, pa.Table], material: Material, first_seed: bool = False
    ) -> Iterable[pa.Table]:
        return holdings(trajectories, material, first_seed)

    def statements(self, trajectory: pa.Table, last: int) -> list[Statement]:
        return statements(trajectory, last)


def with_luck_floor(references: Iterable[str]) -> dict[str, HouseAgent]:
    agents = {name: HouseAgent(Entry("builtin", name)) for name in references}
    return agents | {name: HouseAgent(Entry("builtin", name), "luck") for name in house.LUCK_FLOOR}


def read_dataset(source: str, options: "ReadOptions | None" = None) -> Dataset:
    from arena.datasets.loading import load_dataset

    loaded = load_dataset(source, options) if options else load_dataset(source)
    notes = loaded.notes
    if loaded.why_untradable:
        notes += (f"Nothing is certified on this data: {loaded.why_untradable}.",)
    table = replace(loaded.market, dividends_unknown=not loaded.has_dividends).to_table()
    return Dataset(
        table, loaded.name, loaded.origin, loaded.tradable, notes=notes, splits=loaded.splits
    )
