"""The bars track in a season: accounts that are carried on, one bar at a time.

A trajectory is one decision, in the form of `trajectory.long_form`. Its confidence, cost and
rationale stand on each seed's first row.
"""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from arena.agents import house
from arena.agents.protocol import Decisions
from arena.contest.holdings import holdings_table
from arena.contest.track import Conditions, Run, Setting
from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.scoring.caveats import assumptions
from arena.scoring.outcome import OUTCOME, with_market_ratios
from arena.sim.arrays import Floats
from arena.sim.bars import History, Risk, Simulator, State, Tape, Venue, resume, save
from arena.sim.bars.trail import Trail
from arena.sim.buffers import distinct, strings, to_arrow, to_numpy, whole
from arena.sim.calendar import periods_per_year
from arena.sim.panel.timeline import TIME
from arena.stats.draws import derive_seed
from arena.tracks.bars import material
from arena.tracks.bars.market_season import MarketSeason
from arena.tracks.bars.replay import account_columns
from arena.tracks.bars.rules import BarsRules
from arena.tracks.bars.trajectory import MalformedTrajectoryError, as_orders, seed_and_time

DECISION = pa.schema(
    [
        ("seed", pa.int32()),
        ("time", TIME),  # of the last bar seen
        ("symbol", pa.string()),
        ("weight", pa.float64()),  # null leaves the position alone
        ("confidence", pa.float64()),
        ("cost", pa.float64()),
        ("rationale", pa.string()),
    ]
)
_SHARED = ("cash_return", "market_return", "market_exposure")


class BarsSeason(MarketSeason):
    def __init__(self, setting: Setting[BarsRules]) -> None:
        super().__init__(setting, setting.rules)
        self._first = len(self._market.times)  # the first bar that is scored
        self._periods = periods_per_year(np.append(self._market.times, setting.ahead)).value
        self._joined: dict[str, int] = {}  # the bar of each account's first decision, in order
        self._accounts: pa.Table | None = None  # these two as `save` gives them
        self._benchmark: pa.Table | None = None
        self._state: State | None = None
        self._trail = Trail(slice(None))  # of the last bar
        self._shared: dict[str, list[float]] = {name: [] for name in _SHARED}
        self._confidences: deque[Floats] = deque(maxlen=self._rules.costs.delay_bars + 2)
        self._cash_return()  # A rule that names a missing symbol is refused before the first bar.

    def decide(self, name: str, entry: Entry, conditions: Conditions) -> Run:
        if entry.kind == "live":
            return self._posted(json.loads(entry.files["posted.json"]))
        if entry.kind == "builtin":
            return self._built_in(name, entry.spec)
        from arena.agents.remembering import Account, ask

        bar, seeds = len(self._market.times) - 1, self._rules.seeds
        state, runs = State.all_cash(bar, len(self._market.symbols), seeds, 0), slice(seeds)
        if self._state and name in self._joined:
            start = list(self._joined).index(name) * seeds
            state, runs = self._state, slice(start, start + seeds)
        account = Account(bar, state.weights[runs], state.equity[runs], state.shares[runs])
        stage, rules, memory = self._stage(name), self._rules, conditions.memory
        if entry.kind == "llm":
            from arena.llm.trader import ask_once

            answer = ask_once(entry, stage, account, rules.llm, conditions.scratch, memory)
        else:
            trusted, kept = conditions.trusted, conditions.kept
            answer = ask(entry, stage, account, rules.limits, trusted, memory, kept)
        result, memory, log = answer
        if isinstance(result, EntryFailedError):
            return Run.failed(result, log, memory)
        return Run(self._trajectory(result), None, log, memory)

    def _posted(self, weights: Mapping[str, Any] | None) -> Run:
        if any(isinstance(weight, list) for weight in (weights or {}).values()):
            return Run(None, "invalid_decision")
        symbols = sorted({*self._market.symbols, *(weights or ())})
        row = np.array([np.nan if weights is None else weights.get(s, 0.0) for s in symbols])
        return Run(self._trajectory(self._for_every_seed(row), symbols))

    def _built_in(self, name: str, agent: str) -> Run:
        start = self._joined.get(name, len(self._market.times) - 1)
        seed, risk = derive_seed(self._seed, "built in", name), self._risk(self._market.symbols)
        plan = house.plan(agent, house.Brief(self._tape, risk, start, self._periods, seed))
        stated = None if plan.confidence is None else plan.confidence[-1:].repeat(self._rules.seeds)
        return Run(
            self._trajectory(replace(self._for_every_seed(plan.weights[-1]), confidence=stated))
        )

    def _for_every_seed(self, weights: Floats) -> Decisions:
        targets = weights[None].repeat(self._rules.seeds, axis=0)
        return Decisions(targets, np.isnan(targets))

    def _trajectory(self, decisions: Decisions, symbols: Sequence[str] = ()) -> pa.Table:
        symbols, seeds = symbols or self._market.symbols, self._rules.seeds

        def on_first_rows(values: Floats | None) -> pa.Array:
            grid = np.full((seeds, len(symbols)), np.nan)
            grid[:, 0] = np.nan if values is None else values
            return to_arrow(grid.ravel())

        said = pa.nulls(seeds * len(symbols), pa.string())
        if decisions.rationale:
            blank = [None] * (len(symbols) - 1)
            said = pa.array(
                [each for text in decisions.rationale for each in (text, *blank)], pa.string()
            )
        columns = [
            *seed_and_time(self._market.times[-1:].repeat(len(symbols)), seeds),
            pa.concat_arrays([strings(symbols)] * seeds),
            to_arrow(as_orders(decisions.targets, decisions.held).ravel()),
            on_first_rows(decisions.confidence),
            on_first_rows(decisions.cost),
            said,
        ]
        return pa.Table.from_arrays(columns, schema=DECISION)

    def settle(
        self, data: pa.Table, seed: bytes, trajectories: Mapping[str, pa.Table | None]
    ) -> Mapping[str, pa.Table]:
        bar, rules, before = self._read(data), self._rules, len(self._market.times) - 1
        joining = sorted(trajectories.keys() - self._joined.keys())
        self._joined |= dict.fromkeys(joining, before)
        self._extend(bar)
        orders, confidence, cost = self._orders([trajectories.get(name) for name in self._joined])
        venue = partial(self._venue, material.execution_seed(seed))
        if self._accounts is None:
            accounts = Simulator(venue(self._tape), rules.seeds, len(joining), before)
            benchmark = Simulator(Venue(self._tape), bar=before)
        else:
            accounts = resume(self._accounts, bar, venue, rules.seeds, len(joining))
            benchmark = resume(self._benchmark, bar, Venue)
        equal = house.buy_and_hold(house.Brief(self._tape, Risk(), before, self._periods)).weights
        self._trail = accounts.follow(slice(None))
        history, market = accounts.play(orders[None]), benchmark.play(equal[None, -2:-1])
        self._accounts, self._benchmark = save(accounts), save(benchmark)
        self._state = accounts.state
        shared = self._cash_return(), market.returns.item(), market.net_exposure.item()
        for name, value in zip(_SHARED, shared, strict=True):
            self._shared[name].append(value + 0.0)
        rows = self._outcome(history, self._earning(confidence), cost)
        seeds = rules.seeds
        added = {name: rows[at * seeds : (at + 1) * seeds] for at, name in enumerate(self._joined)}
        for name in joining if before >= self._first else ():
            added[name] = pa.concat_tables([self._in_cash(rows.schema), added[name]])
        return added

    def holdings(self) -> pa.Table:
        market, lag = self._market, 1 + self._rules.costs.delay_bars
        return holdings_table(self._trail, list(self._joined), market.symbols, market.times, lag)

    def _orders(self, trajectories: Sequence[pa.Table | None]) -> tuple[Floats, Floats, Floats]:
        """Return each run's orders, confidence and cost. A symbol with no price yet is left out."""
        seeds, symbols = self._rules.seeds, self._market.symbols
        orders = np.full((len(trajectories) * seeds, len(symbols) + 1), np.nan)
        confidence, cost = np.full((2, len(orders)), np.nan)
        made = {at: table for at, table in enumerate(trajectories) if table is not None}
        if any(not table.schema.equals(DECISION) for table in made.values()):
            raise MalformedTrajectoryError("a trajectory lacks the columns of a decision")
        if made:
            rows = pa.concat_tables(made.values())
            seed = to_numpy(whole(rows["seed"]), np.int32, -1)
            if rows["symbol"].null_count or not ((seed >= 0) & (seed < seeds)).all():
                raise MalformedTrajectoryError(
                    "a decision has a row with no symbol, or no such seed"
                )
            run = np.repeat(list(made), [table.num_rows for table in made.values()]) * seeds + seed
            named, symbol = distinct(whole(rows["symbol"]))
            place = {name: column for column, name in enumerate(symbols)}
            column = np.array([place.get(name, -1) for name in named])[symbol]
            if not np.diff(np.sort(run * len(named) + symbol)).all():
                raise MalformedTrajectoryError("a decision has two rows for one seed and symbol")
            orders[run, column] = to_numpy(whole(rows["weight"]), np.float64, np.nan)
            for name, values, most in (("confidence", confidence, 1.0), ("cost", cost, 1e300)):
                stated = to_numpy(whole(rows[name]), np.float64, np.nan)
                if ((stated < 0) | (stated > most)).any():
                    raise MalformedTrajectoryError(f"a decision has a {name} that is out of range")
                np.fmax.at(values, run, stated)
        return orders[:, :-1], confidence, cost

    def _earning(self, confidence: Floats) -> Floats:
        """Return the confidence that was stated for the positions which earned this bar."""
        self._confidences.appendleft(confidence)
        age = self._rules.costs.delay_bars + (not self._tape.has_opens[-1])
        earning = np.full_like(confidence, np.nan)
        if age < len(self._confidences):
            earning[: len(self._confidences[age])] = self._confidences[age]
        return earning

    def _outcome(self, history: History, confidence: Floats, cost: Floats) -> pa.Table:
        seeds, runs = self._rules.seeds, len(cost)
        seed, time = seed_and_time(self._market.times[-1:], seeds)
        columns = {
            "seed": pa.concat_arrays([seed] * len(self._joined)),
            "time": pa.concat_arrays([time] * len(self._joined)),
            **account_columns(history, slice(None)),
            **{name: to_arrow(np.full(runs, values[-1])) for name, values in self._shared.items()},
            "confidence": to_arrow(confidence),
            "cost": to_arrow(cost),
        }
        assumed = assumptions(self._venue(b"", self._tape), self._market.symbols, self._first)
        schema = OUTCOME.with_metadata({"periods_per_year": repr(float(self._periods))} | assumed)
        ratios = material.market_ratios(self._tape, np.array(self._shared["market_return"]))
        return with_market_ratios(_table(columns, schema), ratios)

    def _in_cash(self, schema: pa.Schema) -> pa.Table:
        """Return the outcome of a late entry on the bars before this one."""
        seeds, times = self._rules.seeds, self._market.times[self._first : -1]
        rows = seeds * len(times)
        columns = dict(zip(("seed", "time"), seed_and_time(times, seeds), strict=True))
        columns |= {
            name: to_arrow(np.tile(past[:-1], seeds)) for name, past in self._shared.items()
        }
        for name in ("return", "net_exposure", "gross_exposure", "turnover", "orders"):
            columns[name] = to_arrow(np.zeros(rows, np.int32 if name == "orders" else np.float64))
        for name in ("confidence", "cost", "violation"):
            columns[name] = pa.nulls(rows, schema.field(name).type)
        return _table(columns, schema)

    def _cash_return(self) -> float:
        names = {symbol: symbol for symbol in self._market.symbols}
        return float(material.cash_return(self._rules.cash, self._market, self._tape, names)[-1])

    def _venue(self, seed: bytes, tape: Tape) -> Venue:
        return Venue(tape, self._rules.costs, self._risk(tape.symbols), seed, self._rules.capital)


def _table(columns: Mapping[str, pa.Array], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_arrays([columns[name] for name in schema.names], schema=schema)
