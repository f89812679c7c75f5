"""The forecast track in a season: forecasts wait, and are scored on the bar that decides them."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from arena.contest.track import Conditions, Run, Setting
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.sim.arrays import Floats
from arena.tracks.bars.market_season import MarketSeason
from arena.tracks.forecast import entries, forms
from arena.tracks.forecast.rounds import Layout, Scored, Target, outcome_of
from arena.tracks.forecast.rules import ForecastRules

Made = tuple[tuple[str, ...], dict[str, tuple[Floats, bool]]]  # the symbols, and by entry


class ForecastSeason(MarketSeason):
    def __init__(self, setting: Setting[ForecastRules]) -> None:
        super().__init__(setting, setting.rules.bars)
        self._terms = setting.rules
        self._cutoffs = {setting.ahead[at] for at in self._terms.rounds(len(setting.ahead))}
        self._waiting: dict[int, Made] = {}  # by the last bar seen
        self._joined: set[str] = set()
        self._past: list[tuple[Target, Scored]] = []  # the neutral forecast's, for late entries

    def decide(self, name: str, entry: Entry, conditions: Conditions) -> Run:
        layout, rules, seen = self._layout(), self._terms, len(self._market.times) - 1
        if entry.kind == "builtin":
            grid = entries.built_in(entry.spec, name, self._tape, seen, self._seed, rules.form)
            return Run(layout.write(grid[None], built_in=True))
        if entry.kind == "code":
            return self._ask(name, entry, conditions)
        try:
            posted = json.loads(entry.files["posted.json"]) or {}
            forms.check(grid := forms.as_grid(posted, rules.form, layout.symbols), layout.symbols)
        except ValueError:
            return Run(None, "invalid_decision")
        return Run(layout.write(grid[None]))

    def _ask(self, name: str, entry: Entry, conditions: Conditions) -> Run:
        from arena.agents.remembering import Account, ask

        stage, limits = entries.asking(self._stage(name), self._terms), self._terms.limits
        seen, nothing = len(self._market.times) - 1, np.zeros((1, len(self._market.symbols)))
        account, how = Account(seen, nothing, np.ones(1), nothing), conditions
        result, memory, log = ask(entry, stage, account, limits, how.trusted, how.memory, how.kept)
        try:
            if isinstance(result, EntryFailedError):
                raise result
            grid = entries.answered(result, self._tape, seen)
        except EntryFailedError as error:
            return Run.failed(error, log, conditions.memory)
        return Run(self._layout().write(grid[None]), None, log, memory)

    def settle(
        self, data: pa.Table, seed: bytes, trajectories: Mapping[str, pa.Table | None]
    ) -> Mapping[str, pa.Table]:
        bar, rules, before = self._read(data), self._terms, len(self._market.times) - 1
        if bar.times[-1] in self._cutoffs:
            read = self._layout().read
            made = {name: read(each) for name, each in trajectories.items() if each is not None}
            self._waiting[before] = self._market.symbols, made
        self._extend(bar)
        unadjusted = self._market.dividends_unknown
        late = outcome_of(-1, self._past, rules, unadjusted)
        added = dict.fromkeys(trajectories.keys() - self._joined, late)
        self._joined |= trajectories.keys()
        if (seen := before + 1 - rules.reach) in self._waiting:
            names = sorted(self._joined)
            target, scored = self._score(seen, names)
            for at, name in enumerate(names):
                row = outcome_of(at, [(target, scored)], rules, unadjusted)
                added[name] = pa.concat_tables([added.get(name, late[:0]), row])
            dated = replace(target, moves=np.empty(0))
            self._past.append((dated, {key: values[-1:] for key, values in scored.items()}))
        return added

    def _score(self, seen: int, names: list[str]) -> tuple[Target, Scored]:
        """Score a round for `names`, and after them for the neutral forecast."""
        symbols, made = self._waiting.pop(seen)
        place = {symbol: column for column, symbol in enumerate(self._market.symbols)}
        forecasts = self._layout().blank().repeat(len(names) + 1, axis=0)
        field, columns = np.zeros(len(forecasts), bool), [place[symbol] for symbol in symbols]
        for at, name in enumerate(names):
            if name in made:
                (grid,), built_in = made[name]
                forecasts[at][:, columns], field[at] = grid, not built_in
        target = Target.after(self._tape, seen, self._terms)
        return target, target.score(forecasts, field)

    def _layout(self) -> Layout:
        return Layout(self._terms.form, self._market.times[-1:], self._market.symbols)
