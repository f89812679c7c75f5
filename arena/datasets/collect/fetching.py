"""From a request to a frozen file. Nothing is written until every download has succeeded."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.core import tables
from arena.core.models import Json, unknown
from arena.core.times import duration, show, to_micros
from arena.datasets import frozen
from arena.datasets.collect.binance import Binance
from arena.datasets.collect.collector import Collector, Missing, Request
from arena.datasets.collect.ecb import Ecb
from arena.datasets.collect.edgar import Edgar
from arena.datasets.collect.fred import Fred
from arena.datasets.collect.kaggle import Kaggle
from arena.datasets.collect.yahoo import Yahoo
from arena.datasets.frozen import Provenance
from arena.sim.buffers import to_arrow, to_numpy, whole
from arena.sim.calendar import iso
from arena.sim.market import FIELDS, Market

COLLECTORS: dict[str, type[Collector]] = {
    "yahoo": Yahoo,
    "binance": Binance,
    "ecb": Ecb,
    "fred": Fred,
    "edgar": Edgar,
    "kaggle": Kaggle,
}
Report = Callable[[int, int], None]


def fetch(
    request: Request,
    path: Path,
    *,
    force: bool = False,
    skip_missing: bool = False,
    report: Report | None = None,
) -> Json:
    """Freeze a dataset at `path`, unless it is there already, and describe it."""
    if path.suffix != ".parquet" or path.is_dir():
        raise ValueError(f"a fetched dataset is a Parquet file: name it like {path.stem}.parquet")
    if path.exists() and not force:
        earlier = frozen.read(path)
        if not earlier or earlier[1].request != _stated(request):
            raise ValueError(f"{path} holds other data: name another file, or pass --force")
        return _describe(path, *earlier) | {"downloaded": False}
    table, provenance = collect(request, datetime.now(UTC), skip_missing, report)
    frozen.write(path, table, provenance)
    return _describe(path, table, provenance) | {"downloaded": True}


def collect(
    request: Request, now: datetime, skip_missing: bool = False, report: Report | None = None
) -> tuple[pa.Table, Provenance]:
    """Download what a request asks for, less any bar that is not over by `now`."""
    parts, missing = {}, {}
    with ExitStack() as resources:
        collector = _collector(request, min(request.end or now, now), resources)
        names = _names(collector)
        for done, name in enumerate(names, 1):
            try:
                parts[name] = _rows_of(name, collector)
            except Missing as reason:
                missing[name] = str(reason)
            if report:
                report(done, len(names))
    if missing and not (skip_missing and parts):
        reasons = ", ".join(f"{name} ({reason})" for name, reason in missing.items())
        remedy = "correct that, or pass --skip-missing" if parts else "check the names and dates"
        raise ValueError(f"{collector.title} has nothing for {reasons}: {remedy}")
    table = pa.concat_tables(parts.values(), promote_options="default")
    why_untradable = None
    if collector.content == "prices":
        columns = ["time", "symbol", *(name for name in FIELDS if name in table.column_names)]
        table = Market.from_table(table.select(columns)).to_table()
        why_untradable = collector.why_untradable(list(parts))
    return table, Provenance(
        source=f"{collector.title} ({urlsplit(collector.address).hostname})",
        terms=collector.terms,
        time=show(datetime.now(UTC)),
        request=_stated(request),
        content=collector.content,
        skipped=missing,
        why_untradable=why_untradable,
    )


def _collector(request: Request, end: datetime, resources: ExitStack) -> Collector:
    if request.collector not in COLLECTORS:
        raise ValueError(unknown("collector", request.collector, list(COLLECTORS)))
    collector = COLLECTORS[request.collector](request, end, resources)
    for asked, offered in (
        (collector.content, collector.contents),
        (request.every, collector.bar_lengths),
    ):
        if offered and asked not in offered:
            raise ValueError(f"{collector.title} gives {', '.join(offered)}, and not {asked}")
    if request.start >= end:
        raise ValueError(f"the start must be before {show(end)}: give an earlier one")
    return collector


def _names(collector: Collector) -> Sequence[str]:
    names = [collector.spelling(name) for name in collector.request.names]
    for name in names:
        if not re.fullmatch(collector.name_pattern, name):
            raise ValueError(
                f"{name[:80]!r} is no name at {collector.title}: write it like {collector.example}"
            )
    return list(dict.fromkeys(names)) or collector.usual_names()


def _rows_of(name: str, collector: Collector) -> pa.Table:
    try:
        table = collector.collect(name)
    except (LookupError, TypeError, AttributeError, json.JSONDecodeError, UnicodeError):
        raise OSError(
            f"{collector.title} sent something unexpected for {name}: try again later"
        ) from None
    request, times = collector.request, _times(table).view(np.int64)
    is_bars = collector.content == "prices" and collector.bar_lengths
    latest = to_micros(collector.end - duration(request.every) if is_bars else collector.end)
    wanted = (times >= to_micros(request.start)) & (times <= latest if is_bars else times < latest)
    if not wanted.any():
        raise Missing("no rows in that span")
    return table.filter(to_arrow(wanted))


def _times(table: pa.Table) -> NDArray[np.datetime64]:
    """Every kind of table starts with its times."""
    return to_numpy(whole(table.column(0)), "M8[us]")


def _stated(request: Request) -> Json:
    stated: Json = json.loads(json.dumps(asdict(request), default=datetime.isoformat))
    return stated


def _describe(path: Path, table: pa.Table, provenance: Provenance) -> Json:
    first, last = iso(np.sort(_times(table))[[0, -1]])
    return {
        "file": str(path),
        "rows": table.num_rows,
        "names": sorted(table.column(1).unique().to_pylist()),
        "first": first,
        "last": last,
        "digest": tables.digest(table.replace_schema_metadata()),
        **asdict(provenance),
    }
