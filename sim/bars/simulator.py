"""Steps many runs through the bars together.

An agent that has seen bar t is filled on bar t + 1. Within that bar, in order: financing, the fee
for shorts and dividends go to the holdings as they were, orders fill at the open (or else the
close), and the account is valued at the close.

Every run's bits are its own: a branch that looks at the whole batch only skips work that would
change nothing.
"""

from typing import NamedTuple

import numpy as np

from arena.sim.bars.execution import Execution
from arena.sim.bars.risk import RAN_AWAY, RUINED, Codes, Gate
from arena.sim.bars.state import RUIN, Flags, Floats, State, bars_with, total
from arena.sim.bars.venue import Venue

RUNAWAY = 1e100
"""Only hindsight gets to such equity. The run is closed there, before its numbers overflow."""


class Step(NamedTuple):
    """What one bar did to each run."""

    returns: Floats
    traded: Floats  # the value of each fill, symbols × runs
    violations: Codes  # indices into VIOLATIONS


class Simulator:
    """Runs `entries` × `seeds` accounts, each entry's seeds side by side, from the close of `bar`.

    To save, keep `state`; to restore, assign it back.
    """

    def __init__(self, venue: Venue, seeds: int = 1, entries: int = 1, bar: int = 0) -> None:
        tape, costs, runs = venue.tape, venue.costs, seeds * entries
        self.state = State.all_cash(bar, len(tape.symbols), runs, costs.delay_bars)
        self.venue, self.tape, self._halt = venue, tape, venue.risk.drawdown_halt
        self._gate = Gate(venue.risk, tape.symbols)
        self._execution = Execution(venue, seeds, entries)
        self._clean = np.zeros(runs, dtype=np.int8)
        self._mark = tape.mark[:, :, None]
        self._pays = bars_with(tape.dividend)
        self._delists = bars_with(tape.delisted)
        self._interest = (tape.years * costs.financing_rate).tolist()
        self._borrow_fee = (tape.years * costs.borrow_rate).tolist()

    @property
    def done(self) -> bool:
        return self.state.bar == len(self._interest) - 1

    def step(self, targets: Floats) -> Step:
        """Take target weights, runs × symbols, and move on one bar.

        NaN leaves a position, and any order still working for it, alone.
        """
        old = self.state
        bar = old.bar + 1
        orders, violations = np.array(targets.T, dtype=np.float64, order="C"), self._clean
        complete = self._gate.waves_through(orders, old)
        if not complete:
            orders, violations = self._gate.screen(orders, old)
        delayed = old.delayed
        if delayed:
            orders, delayed, complete = delayed[0], (*delayed[1:], orders), False

        cash, units = self._accrue(old, bar)
        cash, units, traded, working = self._execution.trade(
            bar, cash, units, orders, old.working, complete
        )

        values = units * self._mark[bar]
        equity = cash + total(values)
        gross = total(np.abs(values))
        new = State(
            bar, cash, units, values, gross, equity, old.peak, delayed, working, old.stopped
        )
        violations = self._enforce(old, new, violations)
        self.state = new
        base = old.equity if old.stopped is None else np.maximum(old.equity, RUIN)
        return Step((new.equity - old.equity) / base, traded, violations)

    def _enforce(self, old: State, new: State, violations: Codes) -> Codes:
        """Stop the runs that cannot go on, and return the violations with theirs added."""
        equity = new.equity
        if equity.item(equity.argmin()) <= RUIN.item():  # several times quicker than `min`
            violations = np.where((equity <= RUIN) & (old.equity > 0), RUINED, violations)
            _wipe_out(new, equity <= RUIN)
        if equity.item(equity.argmax()) > RUNAWAY:
            violations = np.where(equity > RUNAWAY, RAN_AWAY, violations)
            _stop(new, equity > RUNAWAY)
        if self._halt is not None:
            new.peak = np.maximum(old.peak, equity)
            _stop(new, equity < (1 - self._halt) * new.peak)
        return violations

    def _accrue(self, old: State, bar: int) -> tuple[Floats, Floats]:
        """Return cash and units after interest, dividends and the payout of what is delisted."""
        cash, units = old.cash, old.units
        borrowing = old.gross > old.equity
        if np.count_nonzero(borrowing):
            cash = cash - (old.gross - old.equity) * borrowing * self._interest[bar]
        if self._borrow_fee[bar] and units.item(units.argmin()) < 0:
            cash = cash + total(np.minimum(old.values, 0)) * self._borrow_fee[bar]
        if self._pays[bar]:
            cash = cash + total(units * self.tape.dividend[bar, :, None])
        if self._delists[bar]:
            gone = self.tape.delisted[bar, :, None]
            cash, units = cash + total(old.values * gone), np.where(gone, 0.0, units)
        return cash, units


def _wipe_out(new: State, ruined: Flags) -> None:
    """Close the ruined runs at nothing: a run cannot lose more than it has."""
    new.cash, new.units, new.values, new.gross, new.equity = (
        np.where(ruined, 0.0, part)
        for part in (new.cash, new.units, new.values, new.gross, new.equity)
    )
    _stop(new, ruined)


def _stop(new: State, runs: Flags) -> None:
    """Turn the outstanding orders of `runs` into orders to close, as the gate will all others."""
    if runs.any():
        new.stopped = runs if new.stopped is None else runs | new.stopped
        new.delayed = tuple(np.where(runs, 0.0, orders) for orders in new.delayed)
