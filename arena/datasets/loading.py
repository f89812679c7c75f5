"""The bundled datasets, and the one way from a name or a path to a market and its context."""

import csv
import hashlib
import math
import os
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.core.dataset import Origin, Supplement
from arena.datasets import frozen
from arena.datasets.frozen import Content, Provenance
from arena.sim import calendar
from arena.sim.market import Market
from arena.sim.overlap import overlaps
from arena.sim.panel import multiasset
from arena.sim.panel.classes import classes_of, read_classes
from arena.sim.panel.known import Known, read_documents, read_features, read_macro, read_news
from arena.sim.panel.preparation import check_moves
from arena.sim.panel.timeline import FEATURES, NEWS, merged
from arena.sim.reading import DEFAULTS, ReadOptions, read_prices
from arena.sim.reading.prices import NotPositive
from arena.sim.reading.source import Source, name_of
from arena.sim.splits import Split, described

MULTIASSET = "synthetic"
MULTIASSET_NOTE = "The market is synthetic: no price in it is a real one."
_FOLDER = Path(str(resources.files("arena.data")))
_DECLARED = "it was declared untradable"
_AVERAGED = "it moves like monthly averages, which are not prices on any one day"


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    title: str
    file: str
    sha256: str
    source: str
    terms: str
    attribution: str
    caveats: str
    method: int  # the first whose windows know it to be public
    why_untradable: str | None = None

    @property
    def tradable(self) -> bool:
        return self.why_untradable is None


@dataclass(frozen=True)
class LoadedMarket:
    market: Market
    name: str  # a bundled name or a file's name, never a path: it may be published
    origin: Origin
    why_untradable: str | None
    notes: tuple[str, ...]
    has_dividends: bool = True  # in a column or in the closes
    splits: tuple[Split, ...] = ()  # which `notes` describe

    @property
    def tradable(self) -> bool:
        return self.why_untradable is None


def bundled(method: int | None = None) -> list[DatasetInfo]:
    """Return every dataset, or those that windows of `method` know: no later one relabels them."""
    catalogue = tomllib.loads((_FOLDER / "datasets.toml").read_text(encoding="utf-8"))
    found = (DatasetInfo(name, **facts) for name, facts in catalogue.items())
    return [info for info in found if method is None or info.method <= method]


def load_dataset(name_or_path: Source, options: ReadOptions = DEFAULTS) -> LoadedMarket:
    """Load a bundled dataset, prices in a file or a data frame, or standard input ("-").

    A bundled name wins over a file of that name, which `./NAME` or a `Path` reaches.
    """
    if not isinstance(name_or_path, str | Path) or name_or_path == "-":
        return _load_file(name_or_path, options)
    catalogue = {info.name: info for info in bundled()}
    if isinstance(name_or_path, str) and name_or_path in catalogue:
        return _load_bundled(catalogue[name_or_path], options)
    if not Path(name_or_path).exists():
        raise ValueError(
            f"there is no file or bundled dataset {str(name_or_path)!r}: give the path of a file "
            f"of prices, or one of {', '.join(catalogue)}"
        )
    if fetched := _fetched(Path(name_or_path), "prices"):
        return _load_fetched(Path(name_or_path), fetched, options)
    return _load_file(name_or_path, options)


def load_panel(source: str | Path, seed: bytes, options: ReadOptions = DEFAULTS) -> LoadedMarket:
    """Like `load_dataset`, but the name `MULTIASSET` generates six asset classes from `seed`."""
    if source != MULTIASSET:
        loaded = load_dataset(source, options)
        if not options.method_1:
            check_moves(loaded.market)
        return loaded
    market = replace(multiasset.multiasset_market(seed), invented_dates=True)
    return LoadedMarket(market, MULTIASSET, "generated", None, (MULTIASSET_NOTE,))


def universe() -> dict[str, str]:
    """Return the class of each instrument in a full six-class universe, by its symbol at Yahoo."""
    rows = csv.DictReader((_FOLDER / "universe.csv").read_text(encoding="utf-8").splitlines())
    return {row["symbol"]: row["class"] for row in rows}


def load_classes(
    path: Path | None, symbols: Sequence[str], options: ReadOptions = DEFAULTS
) -> dict[str, str]:
    """Return each symbol's class from a file. With none, that of `universe` or `MULTIASSET`."""
    if path:
        return read_classes(path, symbols, replace(options, sheet=None))
    try:
        return classes_of((universe() | multiasset.CLASSES).items(), symbols)
    except ValueError as error:
        raise ValueError(f"{error}, in a file of symbol and class for --classes") from None


def classes_if_known(
    path: Path | None, symbols: Sequence[str], options: ReadOptions = DEFAULTS
) -> dict[str, str]:
    """Like `load_classes`, but empty where there is no file and the shipped maps miss a symbol."""
    try:
        return load_classes(path, symbols, options)
    except ValueError:
        if path:
            raise
        return {}


def load_known(
    macro: Sequence[Path], documents: Sequence[Path], options: ReadOptions = DEFAULTS
) -> Known:
    """Read files of macro series and of documents. Fetched ones must pass their checksums."""
    for path in macro:
        _fetched(path, "macro")
    for path in documents:
        _fetched(path, "documents")
    options = replace(options, sheet=None)
    return Known(
        {reading for path in macro for reading in read_macro(path, options)},
        [document for path in documents for document in read_documents(path, options)],
    )


def load_supplement(
    features: Sequence[Source], news: Sequence[Source], options: ReadOptions = DEFAULTS
) -> Supplement:
    """Read files or data frames of features and of news, which the collectors' files also are."""
    options, tables, notes, fetched = replace(options, sheet=None), {}, [], False
    files: dict[str, tuple[str, ...]] = {}
    kinds: dict[str, Content] = {FEATURES: "macro", NEWS: "documents"}
    for name, sources, read in ((FEATURES, features, read_features), (NEWS, news, read_news)):
        parts, paths = [], []
        for source in sources:
            if isinstance(source, str | Path) and Path(source).is_file():
                paths.append(os.path.abspath(source))  # noqa: PTH100  a link may move on
                if origin := _fetched(Path(source), kinds[name]):
                    notes.append(origin.note)
                    fetched = True
            table, said = read(source, options)
            parts.append(table)
            notes += [f"{name_of(source)}: {note}" for note in said]
        if parts:
            tables[name] = merged(parts)
            files |= {name: tuple(paths)} if len(paths) == len(parts) else {}
    return Supplement(tables, tuple(notes), fetched, files, options)


def describe(loaded: LoadedMarket) -> dict[str, Any]:
    """Return what `arena data inspect` shows."""
    market, priced = loaded.market, ~np.isnan(loaded.market.close)
    firsts, lasts = priced.argmax(0), len(priced) - 1 - priced[::-1].argmax(0)
    columns = np.arange(len(market.symbols))
    times = calendar.iso(market.times[np.concatenate([firsts, lasts])])
    starts, ends = times[: len(columns)], times[len(columns) :]
    frequency = calendar.periods_per_year(market.times)

    def by_symbol(values: Iterable[Any]) -> dict[str, Any]:
        return dict(zip(market.symbols, values, strict=True))

    return {
        "name": loaded.name,
        "origin": loaded.origin,
        "symbols": list(market.symbols),
        "bars": len(market.times),
        "first": min(starts),
        "last": max(ends),
        "fields": list(market.grids),
        "periods_per_year": frequency.value,
        "periods_source": frequency.source,
        "first_close": by_symbol(market.close[firsts, columns].tolist()),
        "last_close": by_symbol(market.close[lasts, columns].tolist()),
        "spans": by_symbol(zip(starts, ends, strict=True)),
        "closes": by_symbol(priced.sum(0).tolist()),
        "tradable": loaded.tradable,
        "why_untradable": loaded.why_untradable,
        "has_dividends": loaded.has_dividends,
        "notes": list(loaded.notes),
    }


def _load_bundled(info: DatasetInfo, options: ReadOptions) -> LoadedMarket:
    path = _FOLDER / info.file
    if hashlib.sha256(path.read_bytes()).hexdigest() != info.sha256:
        raise OSError(f"the bundled file {info.file} fails its checksum: install arena again")
    market = _read_bundled(path, options.columns)
    why = info.why_untradable or (_DECLARED if options.untradable else None)
    return LoadedMarket(market, info.name, "bundled", why, ())


@cache
def _read_bundled(path: Path, symbols: tuple[str, ...]) -> Market:
    market = read_prices(path, ReadOptions(columns=symbols, untradable=True)).market
    for shared in (market.times, *market.grids.values()):
        shared.flags.writeable = False
    return market


def _fetched(path: Path, content: Content) -> Provenance | None:
    _, fetched = frozen.read(path) or (None, None)
    if fetched and fetched.content != content:
        raise ValueError(
            f"{path.name} holds {fetched.content}, not {content}: give it to the option for those"
        )
    return fetched


def _load_fetched(path: Path, fetched: Provenance, options: ReadOptions) -> LoadedMarket:
    why = fetched.why_untradable
    if not fetched.source.startswith("Kaggle"):  # which passes on anyone's files
        options = replace(options, adjusted=True)
    loaded = _load_file(path, replace(options, untradable=True) if why else options)
    why, notes = why or loaded.why_untradable, (fetched.note, *loaded.notes)
    return replace(loaded, origin="fetched", why_untradable=why, notes=notes)


def _load_file(source: Source, options: ReadOptions) -> LoadedMarket:
    try:
        prices = read_prices(source, options)
        why = _DECLARED if options.untradable else _why_untradable(prices.market)
    except NotPositive as refusal:  # which a copy of the energy prices or the yields may be
        prices = refusal.prices
        if (why := _copied_untradable(prices.market)) is None:
            raise
    splits = () if why else prices.splits
    notes = (*prices.notes, *described(splits))
    return LoadedMarket(
        prices.market, name_of(source), "file", why, notes, prices.has_dividends, splits
    )


def _why_untradable(market: Market) -> str | None:
    return _copied_untradable(market) or (_AVERAGED if _are_monthly_averages(market) else None)


def _copied_untradable(market: Market) -> str | None:
    for info in bundled():
        if not info.tradable and overlaps(market, _load_bundled(info, DEFAULTS).market):
            return f"it repeats the bundled {info.name} data, where {info.why_untradable}"
    return None


def _are_monthly_averages(market: Market) -> bool:
    """Recognise bare monthly values, dated the 1st, whose changes correlate as averages' do.

    Averaging a random walk gives its changes a lag-1 autocorrelation of 0.25 (Working, 1960).
    """
    on_the_first = (market.times == market.times.astype("M8[M]")).all()
    if market.periods_per_year != 12 or len(market.grids) > 1 or not on_the_first:
        return False
    averaged = sum(_is_averaged(closes[closes > 0]) for closes in market.close.T)
    return 2 * averaged > len(market.symbols)


def _is_averaged(closes: NDArray[np.float64]) -> bool:
    if len(closes) < 60:
        return False
    changes = closes[1:] / closes[:-1]
    changes -= math.fsum(changes) / len(changes)
    products = changes[1:] * changes[:-1]
    covariance = math.fsum(products)
    beyond_chance = covariance > 3 * math.sqrt(math.fsum(products * products))
    return beyond_chance and 0.15 < covariance / math.fsum(changes * changes) < 0.5
