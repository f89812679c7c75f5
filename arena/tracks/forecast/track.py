"""The forecast track. Its data, and what entries see of it, are the bar track's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from arena.contest.track import Conditions, HouseAgent, Run, Setting, Track
from arena.core.dataset import Dataset
from arena.core.models import Json, unknown
from arena.entries import Entry, Kind
from arena.scoring.field import Curves, Evidence, Field, Fingerprint, Scores
from arena.scoring.gates import field_trials
from arena.sim.wording import counted
from arena.tracks.bars.track import BarsTrack, with_luck_floor
from arena.tracks.forecast import entries, forms, scoring, window
from arena.tracks.forecast.rounds import only_ranks
from arena.tracks.forecast.rules import ForecastRules
from arena.tracks.forecast.season import ForecastSeason
from arena.tracks.forecast.window import Material

if TYPE_CHECKING:
    from arena.sim.reading import Table

_NO_DELAY = (
    "With `delay = 0` a round's return starts at the close before its cutoff, so a forecast may "
    "use what was known overnight."
)
_NO_DIRECTION = (
    "Knowing which symbols swing most lowers the RPS, with no view of their direction: compare "
    "each entry with the house's `volatility`."
)


class ForecastTrack(Track[ForecastRules, Material]):
    rules_model = ForecastRules
    since = 2
    gates = scoring.GATES
    columns = scoring.COLUMNS
    diagnostic_columns = scoring.DIAGNOSTIC_COLUMNS
    key_columns = ("spearman", "corr", "rps", "ir")
    generators = BarsTrack.generators
    tables = BarsTrack.tables
    briefs = True
    replays_field = True  # for the contribution

    @property
    def _bars(self) -> BarsTrack:
        return BarsTrack(self.method)

    def load(self, source: str, rules: ForecastRules, secret: bytes) -> Dataset:
        return self._bars.load(source, rules.bars, secret)

    def used(self, setting: Setting[ForecastRules]) -> pa.Table:
        return self._bars.used(_of_bars(setting))

    def used_tables(self, setting: Setting[ForecastRules]) -> Mapping[str, pa.Table]:
        return self._bars.used_tables(_of_bars(setting))

    def secret_from(self, setting: Setting[ForecastRules]) -> np.datetime64:
        return self._bars.secret_from(_of_bars(setting))

    def overlaps(self, data: pa.Table, known: pa.Table, rules: ForecastRules) -> bool:
        return self._bars.overlaps(data, known, rules.bars)

    def shipped(self) -> Sequence[Dataset]:
        return self._bars.shipped()

    def admit(self, entry: Entry, rules: ForecastRules) -> None:
        from arena.agents.manifest import read_manifest

        if entry.kind == "code":
            if read_manifest(entry, entries.FUNCTION).command and rules.form != "ranking":
                raise ValueError("JSON orders cannot hold quintiles: use Python, or post files")
        elif entry.kind == "live":
            self._bars.admit(entry, rules.bars)
        elif entry.kind == "llm":
            raise ValueError("the forecast track asks no model: post its forecasts as `live:`")
        elif entry.spec not in entries.BUILT_IN:
            raise ValueError(unknown("built-in agent", entry.spec, [*entries.REFERENCES, "random"]))

    def recognises(self, entry: Entry) -> bool:
        try:
            self.admit(entry, ForecastRules())
        except ValueError:
            return False
        return entry.kind == "code"

    def post_columns(self, rules: ForecastRules) -> Sequence[str]:
        return "symbol", *forms.COLUMNS[rules.form]

    def read_post(
        self, table: "Table", symbols: Sequence[str], bar: datetime | None = None
    ) -> Mapping[str, Any]:
        return forms.read(table, symbols, bar)

    def admit_weights(self, weights: Mapping[str, Any], rules: ForecastRules) -> None:
        symbols = sorted(weights)
        forms.check(forms.as_grid(weights, rules.form, symbols), symbols)

    def house(self, rules: ForecastRules) -> Mapping[str, HouseAgent]:
        idle = entries.VOLATILITY if rules.form == "ranking" else None
        return with_luck_floor(name for name in entries.REFERENCES if name != idle)

    def prepare(self, setting: Setting[ForecastRules]) -> Material:
        material = Material(setting.rules, self._bars.prepare(_of_bars(setting)))
        if len(material.bars.symbols) < 2:
            raise ValueError("a forecast compares symbols: give data with at least two")
        if not material.seen and setting.scored_from is None:
            raise ValueError(
                f"too short to score: {len(material.bars.decision_bars)} bars follow the warm-up, "
                f"and a round takes {setting.rules.reach}; give longer data, or lower `horizon`"
            )
        return material

    def run(self, name: str, entry: Entry, material: Material, conditions: Conditions) -> Run:
        if entry.kind == "code":
            return window.run_code(name, entry, material, conditions)
        self.admit(entry, material.rules)
        if entry.kind == "live":
            return window.run_live(entry, material)
        return window.run_built_in(name, entry.spec, material)

    def without_remarks(self, trajectory: pa.Table, kind: Kind, material: Material) -> pa.Table:
        return only_ranks(trajectory) if kind == "code" else trajectory

    def replay(self, trajectories: Sequence[pa.Table], material: Material) -> list[pa.Table]:
        return window.replay(trajectories, material)

    def check_season(self, rules: ForecastRules) -> None:
        self._bars.check_season(rules.bars)

    def season(self, setting: Setting[ForecastRules]) -> ForecastSeason:
        return ForecastSeason(setting)

    def history_bars(self, rules: ForecastRules) -> int:
        return self._bars.history_bars(rules.bars)

    def decision_bars(self, rules: ForecastRules, bars: int) -> range:
        return rules.rounds(bars)

    def scored_bars(self, material: Material) -> int:
        return len(material.bars.decision_bars)

    def too_short(
        self, bars: int, rules: ForecastRules, commitments: int, evidence: Evidence
    ) -> str | None:
        rounds = len(rules.rounds(bars))
        if rounds >= (least := scoring.min_rounds(field_trials(commitments, evidence), rules)):
            return None
        return (
            f"This window has {counted(rounds, 'round')}, and certifying skill takes at least "
            f"{least:,}. Its board will give places, and certify nobody."
        )

    def score(self, field: Field, rules: ForecastRules) -> Scores:
        return scoring.score(field, rules)

    def explain(self, row: Json) -> list[str]:
        return scoring.explain(row)

    def describe(self, rules: ForecastRules) -> Sequence[str]:
        return rules.in_words()

    def caveats(self, field: Field) -> Sequence[str]:
        outcomes = [each for who in field.competitors for each in who.outcomes.values()]
        said = []
        if field.evidence == "forward" and not all(scoring.fact(o, "delay") for o in outcomes):
            said.append(_NO_DELAY)
        of_quintiles = {"rps" in each.column_names for each in outcomes}
        if True in of_quintiles:
            said.append(_NO_DIRECTION)
        if len(of_quintiles) > 1:
            said.append("Only the windows that have the first one's form of forecast count.")
        return said

    def curves(self, field: Field, rules: ForecastRules) -> Curves | None:
        records = [each for each in scoring.records(field, rules.form) if each.who.outcomes]
        if not records or not len(ends := records[0].ends):
            return None
        lines = {each.who.name: each.column("edge", 0).cumsum() for each in records}
        luck = [lines[each.who.name] for each in records if each.who.role == "luck"]
        edge = "Rank correlation" if rules.form == "ranking" else "Gain on the uniform RPS"
        return Curves(
            label=f"{edge}, added up over the rounds",
            x=ends.astype("M8[us]") if (np.diff(ends) > 0).all() else np.arange(1, len(ends) + 1),
            lines=lines,
            luck_band=(np.min(luck, axis=0), np.max(luck, axis=0)) if luck else None,
        )

    def fingerprints(self, field: Field) -> Mapping[str, Fingerprint]:
        return {
            each.who.name: Fingerprint(each.ends, edges)
            for form in forms.COLUMNS
            for each in scoring.records(field, form)
            if (edges := each.column("edge", 0)).any()
        }


def _of_bars(setting: Setting[Any]) -> Setting[Any]:
    return replace(setting, rules=setting.rules.bars)
