"""The portfolio track. Stage outputs are the trajectory, and every score follows from them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa

from arena.contest.holdings import Statement, holdings_table
from arena.contest.track import Conditions, HouseAgent, Run, Setting
from arena.core.dataset import Dataset
from arena.core.models import Json
from arena.datasets.loading import MULTIASSET, MULTIASSET_NOTE, bundled
from arena.entries import Entry
from arena.entries.entry import Kind
from arena.entries.failures import EntryFailedError
from arena.scoring.field import Field, Scores
from arena.sim.market import Market
from arena.sim.overlap import overlaps
from arena.sim.panel.multiasset import CRISES, multiasset_market
from arena.sim.panel.preparation import check_moves
from arena.sim.panel.timeline import TABLES
from arena.stats.draws import derive_seed
from arena.tracks.bars.track import read_dataset
from arena.tracks.portfolio import pipeline, scoring
from arena.tracks.portfolio.builtin import BASELINES, built_in, check_built_in
from arena.tracks.portfolio.material import Material, prepare, scored_bars, used, used_tables
from arena.tracks.portfolio.rules import PortfolioRules
from arena.tracks.portfolio.stages import Agent
from arena.tracks.portfolio.trajectory import marked_rows, statements
from arena.tracks.trading import TradingTrack


class PortfolioTrack(TradingTrack[PortfolioRules, Material]):
    rules_model = PortfolioRules
    briefs = True
    has_holdings = True
    generators = (MULTIASSET,)
    tables = TABLES
    columns = (
        *TradingTrack.columns,
        scoring.CEPS,
        scoring.CEPS_TRIED,
        scoring.TRIED,
        scoring.VERSUS,
    )
    diagnostic_columns = (
        scoring.PASSED,
        scoring.GAP,
        scoring.UNUSABLE,
        *scoring.STAGE_COLUMNS,
        *scoring.FURTHER_COLUMNS,
        *scoring.METRIC_COLUMNS,
        *TradingTrack.diagnostic_columns,
    )

    def load(self, source: str, rules: PortfolioRules, secret: bytes) -> Dataset:
        if source != MULTIASSET:
            dataset = read_dataset(source, self.read_options())
            if self.method > 1:
                check_moves(Market.from_table(dataset.table))
            return self.adopt(dataset)
        market = multiasset_market(derive_seed(secret, source))
        table = replace(market, invented_dates=self.method > 1).to_table()
        start, end = str(rules.start or "0000"), str(rules.end or "9999")
        if any(first <= end and start <= last for first, last, _ in CRISES):
            # Whatever the seed, an entry can know when to sell: that is no sealed evidence.
            note = "Its crises come on dates that anyone can look up, so this is a backtest."
            return Dataset(table, source, "bundled", notes=(MULTIASSET_NOTE, note))
        return Dataset(table, source, "generated", notes=(MULTIASSET_NOTE,))

    def admit(self, entry: Entry, rules: PortfolioRules) -> None:
        if entry.kind == "code":
            from arena.tracks.portfolio.sandboxed import main_file

            main_file(entry)
        elif entry.kind == "llm":
            if entry.files:
                raise ValueError(f"every model gets the same prompts here: enter llm:{entry.spec}")
            rules.llm.check(entry.spec)
        elif entry.kind == "builtin":
            check_built_in(entry.spec)
        else:
            raise ValueError(
                "the portfolio track takes Python, llm:PROVIDER/MODEL and builtin:NAME"
            )

    def prepare(self, setting: Setting[PortfolioRules]) -> Material:
        market = Market.from_table(setting.data)
        return prepare(
            market,
            setting.rules,
            setting.seed,
            setting.scored_from,
            setting.briefing,
            method=self.method,
            tables=setting.tables,
        )

    def used(self, setting: Setting[PortfolioRules]) -> pa.Table:
        market = used(Market.from_table(setting.data), setting.rules, setting.scored_from)
        return (replace(market, high=None, low=None) if self.method == 1 else market).to_table()

    def used_tables(self, setting: Setting[PortfolioRules]) -> Mapping[str, pa.Table]:
        market = Market.from_table(setting.data)
        return used_tables(setting.tables, market, setting.rules, setting.scored_from)

    def secret_from(self, setting: Setting[PortfolioRules]) -> np.datetime64:
        market = Market.from_table(setting.data)
        first = 0 if setting.rules.mask else scored_bars(market, setting.rules).start
        return np.datetime64(market.times[first])

    def without_remarks(self, trajectory: pa.Table, kind: Kind, material: Material) -> pa.Table:
        return marked_rows(trajectory)

    def run(self, name: str, entry: Entry, material: Material, conditions: Conditions) -> Run:
        return pipeline.run(self._open(name, entry, material, conditions), material)

    def replay(self, trajectories: Sequence[pa.Table], material: Material) -> list[pa.Table]:
        return pipeline.Replay(trajectories, material).outcomes

    def score(self, field: Field, rules: PortfolioRules) -> Scores:
        scores, own = super().score(field, rules), scoring.figures(field, rules, self.method)
        blank = scoring.blank(self.method)
        rows = [row | blank | own.get(row["name"], {}) for row in scores.rows]
        return Scores(rows, scores.summary)

    def diagnose(
        self, field: Field, rules: PortfolioRules, rows: Sequence[Json]
    ) -> Mapping[str, Json]:
        usual = super().diagnose(field, rules, rows)
        return {name: usual[name] | own for name, own in scoring.metrics(field).items()}

    def scored_bars(self, material: Material) -> int:
        return len(material.times) - material.rebalances[0]

    def house(self, rules: PortfolioRules) -> Mapping[str, HouseAgent]:
        return {name: HouseAgent(Entry("builtin", name)) for name in (*BASELINES, "constant")}

    def overlaps(self, data: pa.Table, known: pa.Table, rules: PortfolioRules) -> bool:
        market = Market.from_table(data)
        first = np.searchsorted(market.times, np.datetime64(rules.start or "0001"))
        stop = np.searchsorted(market.times, np.datetime64(rules.end or "9999"), "right")
        return overlaps(market.between(max(int(first) - 1, 0), int(stop)), Market.from_table(known))

    def shipped(self) -> Sequence[Dataset]:
        return [read_dataset(info.name) for info in bundled(self.method)]

    def describe(self, rules: PortfolioRules) -> Sequence[str]:
        played = (
            "Each entry starts in equal weights. At each rebalance it reads the market, gives "
            "signals, sets weights, plans its orders and checks its risk, and each stage is marked."
        )
        paid = f"Each trade pays {(rules.slippage_bps + rules.commission_bps) / 100:g}%."
        return [played, paid, *super().describe(rules)]

    def holdings(
        self, trajectories: Mapping[str, pa.Table], material: Material, first_seed: bool = False
    ) -> Iterable[pa.Table]:
        trail = pipeline.Replay(list(trajectories.values()), material, follow=True).trail
        yield holdings_table(
            trail, list(trajectories), material.symbols, material.times, 0, material.rebased
        )

    def statements(self, trajectory: pa.Table, last: int) -> list[Statement]:
        return statements(trajectory, last)

    @contextmanager
    def _open(
        self, name: str, entry: Entry, material: Material, conditions: Conditions
    ) -> Iterator[Agent]:
        rules, seed = material.rules, derive_seed(material.seed, "entry", name)
        try:
            self.admit(entry, rules)
        except ValueError as error:
            raise EntryFailedError("crashed", str(error)) from None
        if entry.kind == "code":
            from arena.tracks.portfolio.sandboxed import python_entry

            with python_entry(entry, seed, rules.limits, conditions.trusted) as agent:
                yield agent
        elif entry.kind == "llm":
            from arena.tracks.portfolio.language import LanguageModel

            with rules.llm.client(entry.spec) as client:
                yield LanguageModel(client, conditions.scratch)
        else:
            yield built_in(entry.spec, seed)


TRACK = PortfolioTrack()
