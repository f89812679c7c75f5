"""Whether the prices that a host signed are those in a verifier's own copy."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.league.protocol import checks, deliveries, forward
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import spelt
from arena.league.protocol.deliveries import tick_of, time_of
from arena.league.protocol.window import Logged, Window
from arena.sim.market import Market
from arena.sim.wording import listed
from arena.verify.report import blaming

PRICE_TOLERANCE = 1e-4  # relative: two vendors round differently
MOST_DRIFT = 2e-3  # that gaps which are each too small to count may add up to


def compare_prices(copy: str, own: pa.Table, signed: pa.Table, any_scale: bool) -> int:
    """Return how many closes were compared, or raise ValueError if one or its open differs.

    With `any_scale`, each symbol may differ by one factor, as after a later dividend.
    """
    scales: dict[str, float] = {}
    compared = 0
    for field in ("close", "open") if forward.has_bars(own) else ():
        prices = dict(_prices(own, field))
        for (time, symbol), price in _prices(signed, field):
            if (mine := prices.get((time, symbol))) is not None:
                compared += field == "close"
                scale = scales.setdefault(symbol, price / mine) if any_scale and mine else 1
                if abs(price - scale * mine) > PRICE_TOLERANCE * abs(scale * mine):
                    raise ValueError(
                        f"the host's {field} of {symbol} at {time}Z is {price}, "
                        f"and {copy} has {mine}"
                        + (f", or {scale * mine:.6g} on the host's scale" if scale != 1 else "")
                    )
    return compared


def _prices(table: pa.Table, field: str) -> Iterator[tuple[tuple[str, str], float]]:
    if field in table.column_names:
        times = table["time"].to_numpy().astype("M8[s]").astype(str)
        keys = zip(times.tolist(), table["symbol"].to_pylist(), strict=True)
        rows = zip(keys, table[field].to_pylist(), strict=True)
        yield from (row for row in rows if row[1] is not None)


class Comparison:
    """A window's scheduled bars beside a vendor's: returns, payouts, closed days and halts.

    A season's prices are chained, so their levels do not compare.
    """

    def __init__(self, window: Window, signed: Market, copy: str, own: Market) -> None:
        self._window, self._signed, self._copy = window, signed, copy
        self._whole = deliveries.as_planned(own, window)
        self._own = self._whole.on(signed.times, signed.symbols)
        self._scored = (signed.times >= tick_of(window.scheduled[0].time))[:, None]
        self.shared_prices = int((self._own.close * signed.close > 0).sum())

    def doubts(self) -> list[str]:
        """Return what rests on the host's word. Raise VerificationError for what is untrue."""
        gaps = checks.Gaps.of(self._signed, self._whole, self._window)
        found = [*self._revisions(gaps), *self._other_history(), *self._unsigned_prices()]
        self._check_drift(gaps)
        self._check_payouts()
        self._check_closures()
        return found

    def _revisions(self, gaps: checks.Gaps) -> Iterator[str]:
        for symbol, bar in gaps.revisions():
            found = (
                f"the return of {symbol} on {spelt(bar)} is not that in {self._copy}, "
                "from the last close or from the open"
            )
            if (symbol, bar) not in self._window.revised:
                with blaming(self._signing(bar)):
                    raise ValueError(found)
            yield f"As its host has logged, {found}."

    def _other_history(self) -> Iterator[str]:
        """Code may be run after its bar, so what it was shown could be bent to steer it."""
        gaps = checks.Gaps.of(self._signed, self._whole, self._window, history=True)
        if symbols := sorted({symbol for symbol, _ in gaps.revisions()}):
            yield (
                f"{self._copy} has other returns of {listed(symbols)} in the history that window "
                f"{self._window.name} showed its entries."
            )

    def _check_drift(self, gaps: checks.Gaps) -> None:
        drift = np.where(abs(gaps.closes) <= gaps.allowed, gaps.closes, 0).cumsum(axis=0)
        for row, column in np.argwhere(abs(drift) > MOST_DRIFT + 2 * gaps.allowed)[:1]:
            with blaming(self._signing(bar := time_of(gaps.bars.times[row]))):
                raise ValueError(
                    f"by {spelt(bar)} the returns of {gaps.bars.symbols[column]} have drifted "
                    f"{abs(drift[row, column]):.2%} from those in {self._copy}"
                )

    def _check_payouts(self) -> None:
        """Holders of a delisted symbol get what an amendment says, or else what the copy does."""
        signed, own, window = self._signed, self._own, self._window
        if signed.delisting_return is None:
            return
        events = (each.logged.event for each in window.amended("delist"))
        prices = {window.first_name(event.symbol): event.price for event in events}
        for row, column in np.argwhere(~np.isnan(signed.delisting_return) & self._scored):
            symbol, paid = signed.symbols[column], signed.delisting_return[row, column]
            priced = np.flatnonzero(signed.close[: row + 1, column] > 0)
            last = own.close[priced[-1], column] if len(priced) else np.nan
            if (price := prices.get(symbol)) is not None:
                due = price / last - 1
            elif symbol in prices or own.delisting_return is None:
                due = 0.0
            else:
                due = np.nan_to_num(own.delisting_return[row, column])
            if last > 0 and abs(paid - due) > MOST_DRIFT * (1 + due):
                with blaming(self._signing(time_of(signed.times[row]))):
                    raise ValueError(
                        f"it pays holders of {symbol} {paid:+.1%} on its last price, where the "
                        f"amendments and {self._copy} give {due:+.1%}"
                    )

    def _check_closures(self) -> None:
        window, own = self._window, self._whole.on(self._whole.times, self._signed.symbols)
        moved = own.times[1:][(np.abs(np.diff(own.close, axis=0)) > 0).any(axis=1)]
        closed = [each.time for each in window.scheduled if each.time not in window.sessions]
        for logged, _ in window.amended("closed"):
            for bar in closed:
                if logged.event.covers(bar) and tick_of(bar) in moved:
                    with blaming(logged):
                        raise ValueError(
                            f"{self._copy} shows trading on {spelt(bar)}, which it closes"
                        )

    def _unsigned_prices(self) -> Iterator[str]:
        signed, own = self._signed, self._own
        listed_by_then = np.logical_or.accumulate(signed.close > 0)
        halted = np.isnan(signed.close) & (own.close > 0) & listed_by_then
        yield from self._lacking("prices", halted, "as halted or delisted")
        if own.open is not None:
            no_open = True if signed.open is None else np.isnan(signed.open)
            at_close = no_open & (own.open > 0) & (signed.close > 0)
            yield from self._lacking("opens", at_close, "with none, so orders filled at the close")

    def _lacking(self, what: str, where: NDArray[np.bool_], how: str) -> Iterator[str]:
        if symbols := checks.named(self._signed, (where & self._scored).any(axis=0)):
            yield (
                f"{self._copy} has {what} of {listed(symbols)} on bars that window "
                f"{self._window.name} signed {how}. Only the host knows what its source had then."
            )

    def _signing(self, bar: datetime) -> Logged[ev.DataRevealed]:
        rounds = self._window.rounds
        return next((each for each in rounds if each.data.event.bar == bar), rounds[-1]).data
