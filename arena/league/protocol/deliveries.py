"""From prices as a vendor delivers them to a window's own bars: amended, and chained."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.core.times import duration, from_micros, instant, to_micros
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import DAY, WEEK, Session, bar_of
from arena.league.protocol.stalls import Stall
from arena.league.protocol.window import Window
from arena.sim.market import FIELDS, Grid, Market, has_row

PRICES = ("close", "open", "high", "low", "dividend")
_GAPS = 8  # the latest between bars, which show their frequency


def is_market(table: pa.Table) -> bool:
    names = table.column_names
    return bool(names[:3] == ["time", "symbol", "close"] and {*names[2:]} <= {*FIELDS})


def as_amended(table: pa.Table, window: Window) -> pa.Table:
    """Return a forward window's whole delivery as its plan and its amendments have it."""
    market = amended(as_planned(Market.from_table(table), window), window)
    return market.to_table().replace_schema_metadata(table.schema.metadata)


def tick_of(time: datetime) -> np.datetime64:
    return np.datetime64(to_micros(time), "us")


def time_of(tick: np.datetime64) -> datetime:
    return from_micros(int(tick.astype("M8[us]").astype(np.int64)))


def as_planned(delivery: Market, window: Window) -> Market:
    """Return a delivery under the window's names for its symbols and, with a calendar, its weeks.

    Raises:
        Stall: If its bars are of another frequency.
    """
    every, gaps = duration(window.plan.every), np.diff(delivery.times[-_GAPS - 1 :])
    gap = gaps.min().item() if len(gaps) else every
    # A week may be dated at a day before a holiday, and three bars may just straddle holidays.
    finer = gap < (every / 2 if every >= WEEK else every * 0.8)
    if window.scheduled and (finer or (len(gaps) > 2 and gap >= 2 * every)):
        apart = f"{gap / DAY:g} days" if gap >= DAY else f"{gap.total_seconds() / 60:g} minutes"
        raise Stall(f"The data's bars are {apart} apart, and the rules say {window.plan.every}.")
    if every == WEEK and window.plan.calendar:
        delivery = _by_monday(delivery, window)
    names = window.first_names
    for new in names.keys() & set(delivery.symbols):
        delivery = _renamed(delivery, new, names[new])
    return delivery


def _by_monday(delivery: Market, window: Window) -> Market:
    times = list(map(time_of, delivery.times))
    mondays = [bar_of(time, window.plan.every) for time in times]
    if any(time.weekday() > 4 for time in times) or len(set(mondays)) < len(mondays):
        raise Stall("The data's weeks must each be dated once, on one of their own weekdays.")
    return replace(delivery, times=np.array(list(map(tick_of, mondays))))


def _renamed(market: Market, new: str, first: str) -> Market:
    """Where both names have a price the new one's counts, as the old may have gone to another."""
    renamed = market.on(market.times, sorted({*market.symbols, first} - {new}))
    source, target = market.symbols.index(new), renamed.symbols.index(first)
    rows = np.logical_or.accumulate(~np.isnan(market.close[:, source]))
    for name, grid in renamed.grids.items():
        grid[rows, target] = market.grids[name][rows, source]
    return renamed


def filled_from(newer: Market, older: Market) -> Market:
    """Return a delivery with the prices that only an older one has, scaled where the two meet."""
    times, symbols = np.union1d(newer.times, older.times), sorted({*newer.symbols, *older.symbols})
    new, old = newer.on(times, symbols), older.on(times, symbols)
    shared = (new.close > 0) & (old.close > 0)
    meet, joint = shared.any(axis=0), (shared.argmax(axis=0), np.arange(len(symbols)))
    scale = np.divide(new.close[joint], old.close[joint], np.ones(len(symbols)), where=meet)
    old, own = scaled(old, scale), has_row(new.grids)
    grids = {
        name: np.where(own, new.grids.get(name, np.nan), old.grids.get(name, np.nan))
        for name in new.grids | old.grids
    }
    apart = own.any(axis=0) & (old.close > 0).any(axis=0) & ~meet
    unknown = older.dividends_unknown or (apart.any() and "dividend" not in grids)
    filled = replace(new, dividends_unknown=newer.dividends_unknown or bool(unknown))
    return filled.with_bars(times, grids)


def amended(market: Market, window: Window) -> Market:
    """Return a copy of planned bars, with the window's splits, additions and delistings made."""
    absent = np.full_like(market.close, np.nan)
    grids = {"delisting_return": absent} | {n: grid.copy() for n, grid in market.grids.items()}
    close = grids["close"]
    columns = {symbol: column for column, symbol in enumerate(market.symbols)}
    for logged, after in window.amendments:
        event = logged.event
        if not event.symbol or (column := columns.get(window.first_name(event.symbol))) is None:
            continue
        priced = ~np.isnan(close[:, column])
        if event.change == "split":
            _split(grids, column, market.times >= tick_of(instant(event.date or "")), event)
        elif event.change in ("add", "delist"):
            # Only what came after the amendment, or had no price anyway, is the host's to change.
            coming = next((s.time for s in window.sessions.values() if s.open > logged.time), None)
            later = market.times >= tick_of(coming) if coming else np.zeros_like(priced)
            if event.change == "delist":
                later = _delist(market, window, grids, column, priced & ~later, after, event)
            for name in grids.keys() - {"delisting_return"}:
                grids[name][later if event.change == "delist" else ~later, column] = np.nan
    return _informative(market.with_bars(market.times, grids))


def _split(
    grids: dict[str, Grid], column: int, later: NDArray[np.bool_], event: ev.WindowAmended
) -> None:
    """Adjust the earlier bars, unless the vendor has done so since: it only ever shrinks a move."""
    assert event.ratio
    close = grids["close"][:, column]
    before, after = (close[rows & (close > 0)] for rows in (~later, later))
    if len(before) and len(after):
        raw, adjusted = after[0] / before[-1], after[0] * event.ratio / before[-1]
        if max(adjusted, 1 / adjusted) < max(raw, 1 / raw):
            for name in grids.keys() & PRICES:
                grids[name][~later, column] /= event.ratio
            if "volume" in grids:
                grids["volume"][~later, column] *= event.ratio


def _delist(
    market: Market,
    window: Window,
    grids: dict[str, Grid],
    column: int,
    priced: NDArray[np.bool_],
    signed: datetime | None,
    event: ev.WindowAmended,
) -> NDArray[np.bool_]:
    """Pay holders out on the first unsigned bar after the last price, and mark those from there."""
    if not priced.any():
        return np.ones_like(priced)
    last = np.flatnonzero(priced)[-1]
    done = max(market.times[last], tick_of(signed) if signed else market.times[last])
    gone = market.times > done
    due = np.flatnonzero(gone & np.isin(market.times, list(map(tick_of, window.bars))))
    if len(due):
        paid = grids["close"][last, column] if event.price is None else event.price
        grids["delisting_return"][due[0], column] = paid / grids["close"][last, column] - 1
    return gone


def chained(
    signed: Market, delivery: Market, window: Window, session: Session
) -> tuple[Market, dict[str, float]]:
    """Return a season's next bar at the level of its signed ones, and the scales that changed.

    A symbol's scale is its last signed close over the delivery's close for that same bar.
    """
    symbols = sorted(window.symbols)
    known = signed.on(signed.times, symbols)
    given = delivery.on(np.append(signed.times, tick_of(session.time)), symbols)
    priced = ~np.isnan(known.close)
    last = len(priced) - 1 - priced[::-1].argmax(axis=0), np.arange(len(symbols))
    level, old = known.close[last], np.array([window.scales.get(s, 1.0) for s in symbols])
    given.close[:-1][~priced] = np.nan
    if np.isnan(given.close[last]).all() and given.dividend is None:
        # Adjusted closes show a dividend only beside the bar before it.
        given = replace(given, dividends_unknown=True)
    given.close[last] = np.where(np.isnan(given.close[last]), level / old, given.close[last])
    given = amended(given, window)
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = level / given.close[last]
    moved = (scale > 0) & np.isfinite(scale) & ~np.isclose(scale, old, 1e-12, 0)
    scale = np.where(moved, scale, old)
    bar = scaled(given.between(-1, None), scale)
    for grid in bar.grids.values():
        grid[:, ended(known)] = np.nan
    changed = {symbols[column]: float(scale[column]) for column in np.flatnonzero(moved)}
    return bar, changed


def scaled(market: Market, scale: Grid) -> Market:
    """Return the same returns and traded values at other prices."""
    grids = {name: grid * scale if name in PRICES else grid for name, grid in market.grids.items()}
    if market.volume is not None:
        grids["volume"] = market.volume / scale
    return market.with_bars(market.times, grids)


def rechained(signed: Market, delivery: Market, window: Window) -> tuple[Market, dict[str, float]]:
    """Return a season's bars with a delivery's values, and the scales that this changes."""
    given = amended(delivery.on(signed.times, signed.symbols), window)
    shared = (signed.close > 0) & (given.close > 0)
    scored = signed.times >= tick_of(window.terms.eve.time if window.terms.eve else window.bars[0])
    lacking = ((signed.close > 0) & ~shared)[scored].any(axis=0) & shared.any(axis=0)
    if lacking.any() or not shared.any():
        raise ValueError("a correction changes values only: give every bar that the window had")
    scale = np.array([window.scales.get(symbol, 1.0) for symbol in signed.symbols])
    for column in np.flatnonzero(shared.any(axis=0)):
        rows = shared[:, column]
        ratios = np.sort(signed.close[rows, column] / given.close[rows, column])
        scale[column] = ratios[len(ratios) // 2]  # which leaves most values just as they are
    new = replace(scaled(given, scale), delisting_return=None).grids
    grids = {
        name: np.where(shared, new.get(name, grid), grid) for name, grid in signed.grids.items()
    }
    scales = dict(zip(signed.symbols, scale.tolist(), strict=True))
    changed = {s: value for s, value in scales.items() if value != window.scales.get(s, 1.0)}
    return signed.with_bars(signed.times, grids), changed


def ended(market: Market) -> NDArray[np.bool_]:
    if market.delisting_return is None:
        return np.zeros(len(market.symbols), bool)
    return np.asarray((~np.isnan(market.delisting_return)).any(axis=0))


def _informative(market: Market) -> Market:
    grids = {
        n: grid for n, grid in market.grids.items() if n == "close" or not np.isnan(grid).all()
    }
    return market.with_bars(market.times, grids)


def as_signed(market: Market) -> pa.Table:
    """Return the one table that stands for these bars, whatever they were cut from."""
    return _informative(market).to_table()
