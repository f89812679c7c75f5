"""What every season on price bars keeps: the bars so far, and what an entry is shown of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from arena.agents.protocol import Stage
from arena.contest.track import Season, Setting
from arena.sim.bars import Risk, Tape
from arena.sim.market import Market
from arena.tracks.bars import material
from arena.tracks.bars.rules import BarsRules


class MarketSeason(Season):
    def __init__(self, setting: Setting[Any], rules: BarsRules) -> None:
        self._rules, self._seed, self._briefing = rules, setting.seed, setting.briefing
        self._market, self._arrivals = self._read(setting.data), setting.arrivals

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_tape"}

    @cached_property
    def _tape(self) -> Tape:
        return Tape.of(self._market)

    def _read(self, data: pa.Table) -> Market:
        material.check_magnitudes(market := Market.from_table(data))
        return replace(market, dividends_unknown=False) if self._rules.adjusted else market

    def _extend(self, bar: Market) -> None:
        self._market = self._market.followed_by(bar)
        vars(self).pop("_tape", None)

    def _risk(self, symbols: Sequence[str]) -> Risk:
        return material.enforced(self._rules.risk, {symbol: symbol for symbol in symbols})

    def _stage(self, name: str) -> Stage:
        risk = self._risk(self._market.symbols)
        stage = material.stage(name, self._market, self._rules, risk, self._seed, self._briefing)
        assert self._arrivals
        return replace(stage, timeline=self._arrivals.timeline(self._market))
