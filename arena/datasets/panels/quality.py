"""Whether prices and documents are fit for portfolio work: PASS, WARN or FAIL for each check."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from arena.datasets import loading
from arena.sim.calendar import iso
from arena.sim.market import Market
from arena.sim.panel import preparation
from arena.sim.panel.classes import ASSET_CLASSES, STRESS_WINDOWS, benchmark, flagships
from arena.sim.panel.known import Document
from arena.sim.panel.regimes import regimes
from arena.sim.reading import DEFAULTS, ReadOptions
from arena.sim.reading.prices import NotPositive
from arena.sim.wording import listed

Status = Literal["PASS", "WARN", "FAIL"]
_GARBLED = re.compile("[\ufffd\x00-\x08]|Ã[\x80-\xbf]|â€")  # the last two: UTF-8 read as cp1252


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    value: float
    detail: str


def check_files(
    source: str, classes: Path | None, documents: Sequence[Path], options: ReadOptions = DEFAULTS
) -> list[Check]:
    try:
        loaded = loading.load_panel(source, b"42", options)
        market, notes = loaded.market, loaded.notes
    except NotPositive as refusal:  # a finding here, and no reason to stop
        market, notes = refusal.prices.market, tuple(map(str, refusal.prices.splits))
    class_of = loading.classes_if_known(classes, market.symbols, options)
    texts = loading.load_known((), documents, options).documents if documents else None
    return check(market, notes, class_of, texts)


def check(
    market: Market,
    notes: Sequence[str],
    classes: Mapping[str, str],
    documents: Sequence[Document] | None = None,
) -> list[Check]:
    """Run every check that the input allows. `notes` are the reader's; `classes` may be empty."""
    days = preparation.on_business_days(market)
    as_one_class = dict.fromkeys(market.symbols, ASSET_CLASSES[0])
    return [
        *_coverage(days),
        *_stress_windows(days, classes or as_one_class),
        *_prices(market, days, notes),
        *_splits(days, benchmark(classes or as_one_class)),
        *_classes(days, classes),
        *(() if documents is None else _documents(documents, market)),
    ]


def overall(checks: Sequence[Check]) -> Status:
    return max((each.status for each in checks), key=get_args(Status).index)


def _at_least(name: str, value: float, warn: float, fail: float, detail: str) -> Check:
    status: Status = "FAIL" if value < fail else "WARN" if value < warn else "PASS"
    return Check(name, status, float(value), detail)


def _at_most(name: str, value: float, warn: float, fail: float, detail: str) -> Check:
    return Check(name, _at_least(name, -value, -warn, -fail, detail).status, float(value), detail)


def _coverage(days: Market) -> Iterator[Check]:
    """Judge each symbol from its first close to its last, since it may list late or end early."""
    shares, gaps = {}, {}
    for symbol, closes in zip(days.symbols, days.close.T, strict=True):
        rows = np.flatnonzero(~np.isnan(closes))
        shares[symbol] = len(rows) / (rows[-1] - rows[0] + 1) if len(rows) else 0.0
        gaps[symbol] = int(np.diff(rows).max(initial=1)) - 1
    thinnest, widest = min(shares, key=shares.__getitem__), max(gaps, key=gaps.__getitem__)
    share, gap = shares[thinnest], gaps[widest]
    yield _at_least("business days", share, 0.95, 0.8, f"{share:.1%} at worst, for {thinnest}")
    yield _at_most(
        "longest gap", gap, 5, 15, f"{gap} business days, in {widest}" if gap else "none"
    )


def _stress_windows(days: Market, classes: Mapping[str, str]) -> Iterator[Check]:
    dates = days.times.astype("M8[D]")
    for name, start, end in STRESS_WINDOWS:
        inside = days.close[(dates >= np.datetime64(start)) & (dates <= np.datetime64(end))]
        due = np.busday_count(start, np.datetime64(end) + np.timedelta64(1, "D"))
        shares = dict(zip(days.symbols, (~np.isnan(inside)).sum(0) / due, strict=True))
        worst = min(flagships(classes).values(), key=shares.__getitem__)
        detail = f"{worst} has {shares[worst]:.0%} of {start} to {end}"
        yield _at_least(name, shares[worst], 0.9, 0.7, detail)


def _prices(market: Market, days: Market, notes: Sequence[str]) -> Iterator[Check]:
    bad = [market.symbols[index] for index in np.flatnonzero((market.close <= 0).any(0))]
    yield _at_most("prices of zero or less", len(bad), 0, 0, f"in {listed(bad)}" if bad else "none")
    moves = np.nan_to_num(preparation.simple_returns(preparation.filled(days.close)))
    bar, symbol = np.unravel_index(np.abs(moves).argmax(), moves.shape)
    detail = f"{moves[bar, symbol]:+.1%}, by {days.symbols[symbol]} on {iso(days.times)[bar]}"
    yield _at_most("largest daily move", abs(moves[bar, symbol]), 0.5, np.inf, detail)
    flagged = [note for note in notes if "missed split" in note]
    yield _at_most("missed splits", bool(flagged), 0, np.inf, " ".join(flagged) or "none seen")


def _splits(days: Market, symbol: str) -> Iterator[Check]:
    splits = preparation.splits(days.times)
    sizes = ", ".join(f"{name} {len(rows):,}" for name, rows in splits.items())
    yield _at_least("days in splits", min(map(len, splits.values())), 1, 1, sizes)
    labels = regimes(days.close[:, days.symbols.index(symbol)])
    tested = sorted(set(labels[splits["test"].start :]))
    yield _at_least("regimes in test split", len(tested), 2, 0, f"{listed(tested)}, by {symbol}")


def _classes(days: Market, classes: Mapping[str, str]) -> Iterator[Check]:
    if not classes:
        yield Check("classes", "WARN", 0, "not checked: give --classes")
        return
    present = flagships(classes)
    absent = [name for name in ASSET_CLASSES if name not in present]
    detail = f"missing: {listed(absent)}" if absent else "all six"
    yield _at_least("classes", len(present), len(ASSET_CLASSES), len(ASSET_CLASSES), detail)
    masks = [np.array([classes[symbol] == name for symbol in days.symbols]) for name in present]
    together = np.all([(~np.isnan(days.close[:, mask])).any(1) for mask in masks], 0).mean()
    yield _at_least("days with all classes", together, 0.8, 0.5, f"{together:.1%}")
    matrix, _ = preparation.pairwise_moments(preparation.simple_returns(days.close))
    if lacking := [np.isnan(matrix[one][:, two]).all() for one, two in combinations(masks, 2)]:
        detail = f"{sum(lacking)} of {len(lacking)} pairs of classes have none"
        yield _at_least("class correlations", 1 - float(np.mean(lacking)), 0.5, 1e-9, detail)


def _documents(documents: Sequence[Document], market: Market) -> Iterator[Check]:
    count, texts = len(documents), [each.text for each in documents]
    yield _at_least("documents", count, 10, 5, f"{count:,}")
    if not documents:
        return
    length = sum(map(len, texts)) / count
    yield _at_least("document length", length, 50, 25, f"{length:,.0f} characters on average")
    written = [(each.symbol, each.text) for each in documents if each.text.strip()]
    for name, faulty, warn, fail in (
        ("empty documents", count - len(written), 0.05, 0.2),
        ("badly encoded documents", sum(bool(_GARBLED.search(text)) for text in texts), 0.05, 0.2),
        ("duplicate documents", len(written) - len(set(written)), 0.1, 0.3),
    ):
        yield _at_most(name, faulty / count, warn, fail, f"{faulty:,} of {count:,}")
    first, last = market.times.view(np.int64)[[0, -1]]
    spanned = np.ptp(np.clip([each.known for each in documents], first, last)) / (last - first)
    yield _at_least(
        "period with documents", spanned, 0.5, 0.2, f"{spanned:.0%} of the prices' span"
    )
