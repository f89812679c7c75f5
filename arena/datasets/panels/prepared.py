"""A folder of aligned prices, features, splits and regimes, for research and training."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from arena.core import tables
from arena.core.dataset import Origin
from arena.core.models import Json, Model
from arena.core.times import from_micros
from arena.core.user_files import Source, check_output
from arena.datasets.loading import LoadedMarket
from arena.ledger.files import write_file
from arena.sim.calendar import iso
from arena.sim.market import Grid, Market
from arena.sim.panel import preparation
from arena.sim.panel.classes import ASSET_CLASSES, benchmark
from arena.sim.panel.known import Known
from arena.sim.panel.regimes import regimes
from arena.sim.panel.texts import excerpt
from arena.sim.wording import csv_text, inert

_CLASS_MAP, _SOURCE = "asset_class_map.json", "inputs/source.json"
_INPUTS = tuple(f"inputs/{name}.parquet" for name in ("prices", "macro", "documents"))


class _Source(Model):
    name: str
    origin: Origin
    why_untradable: str | None
    notes: tuple[str, ...]


def prepare(
    data: LoadedMarket, classes: Mapping[str, str], known: Known
) -> tuple[Json, dict[str, str | bytes]]:
    """Return a summary, and each file's content by name. A file with nothing to hold is empty."""
    aligned = preparation.on_business_days(data.market)
    symbols, days, closes = aligned.symbols, iso(aligned.times), preparation.filled(aligned.close)
    features, splits = preparation.features(closes), preparation.splits(aligned.times)
    regime = regimes(aligned.close[:, symbols.index(benchmark(classes))])
    split_of = [name for name, rows in splits.items() for _ in rows]
    labels = list(zip(days, split_of, regime, strict=True))
    grids = {"close": closes, **features._asdict()}
    # Matrices of the whole sample would carry the test years into any model that used them.
    correlation, covariance = preparation.pairwise_moments(features.simple_return[splits["train"]])
    summary = {
        "symbols": len(symbols),
        "benchmark": benchmark(classes),
        "splits": {
            name: {
                "first": days[rows[0]],
                "last": days[rows[-1]],
                "days": len(rows),
                "regimes": dict(Counter(regime[rows.start : rows.stop])),
            }
            for name, rows in splits.items()
            if rows
        },
    }
    members = {
        name: {symbol: index for index, symbol in enumerate(symbols) if classes[symbol] == name}
        for name in ASSET_CLASSES
    }
    return summary, {
        **{f"{name}.csv": _class_file(own, labels, grids) for name, own in members.items()},
        "correlation_matrix.csv": _matrix_file(symbols, correlation),
        "covariance_matrix.csv": _matrix_file(symbols, covariance),
        "macro.csv": _macro_file(known, days),
        "documents.jsonl": "".join(_document_lines(known, classes)),
        _CLASS_MAP: json.dumps(classes, indent=2),
        "summary.json": json.dumps(summary, indent=2),
        **_input_files(data, known),
    }


def load(folder: Path) -> tuple[LoadedMarket, Path, Known]:
    """Return what a folder was prepared from: the prices, their class map, and what was known."""
    if not (folder / _SOURCE).is_file():
        raise ValueError(
            f"{folder} is no prepared folder: make it with `arena data prepare`, "
            "or give a file of prices"
        )
    source = _Source.parse(json.loads((folder / _SOURCE).read_bytes()), str(folder / _SOURCE))
    prices, *known = (tables.from_parquet((folder / name).read_bytes()) for name in _INPUTS)
    data = LoadedMarket(Market.from_table(prices), **dict(source))
    return data, folder / _CLASS_MAP, Known.from_tables(*known)


def write_folder(
    folder: Path,
    files: Mapping[str, str | bytes],
    inputs: Sequence[Source | None] = (),
    *,
    force: bool = False,
) -> list[str]:
    """Write the files that hold anything, remove earlier ones that do not, and name the first."""
    for name in files:
        check_output(folder / name, inputs)
    if not force and (taken := [name for name in files if (folder / name).exists()]):
        raise ValueError(f"{folder / taken[0]} exists: name another folder, or pass --force")
    for name, content in files.items():
        if content:
            write_file(folder / name, content.encode() if isinstance(content, str) else content)
        else:
            (folder / name).unlink(missing_ok=True)
    return [name for name, content in files.items() if content]


def _input_files(data: LoadedMarket, known: Known) -> dict[str, str | bytes]:
    """Keep the inputs as they were read: a sweep must not trade on closes that were filled in."""
    source = _Source(**{name: getattr(data, name) for name in _Source.model_fields})
    contents = map(tables.to_parquet, (data.market.to_table(), *known.to_tables()))
    return {**dict(zip(_INPUTS, contents, strict=True)), _SOURCE: source.model_dump_json(indent=2)}


def _class_file(
    members: Mapping[str, int], labels: Sequence[tuple[str, str, str]], grids: Mapping[str, Grid]
) -> str:
    names, columns = list(map(inert, members)), list(members.values())
    bars, symbols = np.nonzero(~np.isnan(grids["close"][:, columns]))
    cells = [_cells(grid[:, columns][bars, symbols]) for grid in grids.values()]
    rows = (
        (labels[bar][0], names[symbol], *values, *labels[bar][1:])
        for bar, symbol, *values in zip(bars.tolist(), symbols.tolist(), *cells, strict=True)
    )
    return csv_text(["date", "symbol", *grids, "split", "regime"], rows) if members else ""


def _matrix_file(symbols: Sequence[str], matrix: Grid) -> str:
    rows = ([inert(symbol), *_cells(row)] for symbol, row in zip(symbols, matrix, strict=True))
    return csv_text(["symbol", *symbols], rows)


def _macro_file(known: Known, days: Sequence[str]) -> str:
    figures = [known.macro_before(np.datetime64(day)) for day in days]
    names = sorted({name for day in figures for name in day})
    rows = ([day, *map(own.get, names)] for day, own in zip(days, figures, strict=True))
    return csv_text(["date", *names], rows) if names else ""


def _document_lines(known: Known, classes: Mapping[str, str]) -> Iterator[str]:
    coins = {symbol.upper() for symbol, name in classes.items() if name == "cryptocurrency"}
    for each in known.documents:
        text = excerpt(each.text, each.kind, crypto=each.symbol in coins)
        time = from_micros(each.known).isoformat()
        yield json.dumps(each._asdict() | {"known": time, "text": text}) + "\n"


def _cells(values: Grid) -> Iterator[str]:
    return ("" if value != value else f"{value:.10g}" for value in values.tolist())
