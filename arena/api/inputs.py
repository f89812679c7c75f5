"""Data, rules and times as callers hold them."""

import re
from collections.abc import Mapping, Sequence, Set
from datetime import UTC, date, datetime, timedelta
from itertools import count
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from arena.core.dataset import NO_SUPPLEMENT, Dataset, Given, PriceFile, Supplement
from arena.core.models import Json
from arena.core.times import instant
from arena.entries import Entry
from arena.league.protocol.events import WindowAmended, check_name
from arena.league.protocol.rules import Rules, templates

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions

Data: TypeAlias = Any
"""A file, the name of a bundled or generated market, or a pandas, Polars or Arrow table."""

Tables: TypeAlias = Any
"""Features or news: a file or a data frame, a list of them, or None."""

RulesLike: TypeAlias = Rules | Mapping[str, Any] | str | PathLike[str]
"""A TOML file, a template's name, or what such a file would hold."""

Time: TypeAlias = datetime | date | timedelta | str
"""UTC unless it says otherwise. A length of time, or text such as `+2h`, counts from now."""


def as_data(data: Data, options: "ReadOptions | None" = None) -> str | Dataset:
    """Leave a file or a name for a window's track to load, unless it is plainly prices."""
    if isinstance(data, Dataset):
        return data
    from arena.sim.reading import DEFAULTS

    source = fspath(data) if isinstance(data, PathLike) else data
    if isinstance(source, str) and options in (None, DEFAULTS):
        return source
    from arena.tracks.bars.track import read_dataset

    return read_dataset(source, options)


def as_given(data: Data, options: "ReadOptions | None") -> Given:
    """Like `as_data`, but leave every file for a window, which may be of an older method."""
    from arena.sim.reading import DEFAULTS

    if isinstance(data, str | PathLike) and options and options != DEFAULTS:
        return PriceFile(fspath(data), options)
    return as_data(data, options)


def as_supplement(
    features: Tables, news: Tables, options: "ReadOptions | None" = None
) -> Supplement:
    given = [[] if each is None else several(each) for each in (features, news)]
    if not any(given):
        return NO_SUPPLEMENT
    from arena.datasets.loading import load_supplement
    from arena.sim.reading import DEFAULTS

    features, news = ([fspath(s) if isinstance(s, PathLike) else s for s in each] for each in given)
    return load_supplement(features, news, options or DEFAULTS)


def several(given: Any) -> list[Any]:
    """Take a lone name, path or data frame for a list of one, though each can be iterated."""
    return (
        [*given]
        if isinstance(given, Sequence | Set | Mapping) and not isinstance(given, str)
        else [given]
    )


def as_rules(rules: RulesLike) -> Rules:
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, Mapping):
        return Rules.from_flat(dict(rules), "rules")
    path = Path(rules)
    if isinstance(rules, str) and (rules in templates() or not (path.suffix or path.is_file())):
        return Rules.template(rules)
    return Rules.read(path)


def as_time(time: Time | None) -> datetime | None:
    if time is None:
        return None
    if isinstance(time, timedelta):
        time = datetime.now(UTC) + time
    return instant(time if isinstance(time, str) else time.isoformat())


def as_amendment(changes: Mapping[Any, Any], price: float | None) -> Json:
    """Return the fields of the one change that is not None."""
    stated = {change: values for change, values in changes.items() if values is not None}
    if len(stated) != 1:
        raise ValueError(f"an amendment is one of --{', --'.join(changes)}: give exactly one")
    ((change, values),) = stated.items()
    keys = WindowAmended.NEEDS[change]
    if len(values := [values] if len(keys) == 1 else values) != len(keys):
        raise ValueError(f"{change} takes {', '.join(keys)}")
    fields = dict(zip(keys, values, strict=True))
    if isinstance(day := fields.get("date"), date):
        fields["date"] = day.isoformat()
    if "ratio" in fields:
        fields["ratio"] = _ratio(str(fields["ratio"]))
    if price is not None and change != "delist":
        raise ValueError("--price says what --delist pays for a share: leave it out")
    return {"change": change, **fields, **({} if price is None else {"price": price})}


def _ratio(text: str) -> float:
    try:
        new, *old = map(float, re.split(r":|/|-for-", text, maxsplit=1))
        return new / old[0] if old else new
    except (ValueError, ZeroDivisionError):
        raise ValueError(
            f"{text!r} is no ratio: give the new shares for one old, such as 2, 3:2 or 1:10"
        ) from None


def as_entries(entries: Sequence[Any] | Mapping[str, Any]) -> dict[str, Entry]:
    """Load entries. Those with no name are called after their file or what they are."""
    if not isinstance(entries, Mapping):
        references, entries = [entries] if isinstance(entries, str) else entries, {}
        for reference in map(fspath, references):
            last = Path(reference.rstrip(":").rpartition(":")[2]).resolve().stem
            stem = re.sub(r"[^A-Za-z0-9._-]+", "-", last).strip("._-")[:56] or "entry"
            taken = {name.lower() for name in entries}
            names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            entries[next(name for name in names if name.lower() not in taken)] = reference
    return {
        check_name(name): e if isinstance(e, Entry) else Entry.load(e)
        for name, e in entries.items()
    }
