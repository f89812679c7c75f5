"""Data, rules and times as callers hold them."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from arena.core.dataset import Dataset
from arena.core.times import instant
from arena.league.protocol.rules import Rules, templates

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions

Data: TypeAlias = Any
"""A file, the name of a bundled or generated market, or a pandas, Polars or Arrow table."""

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
        return datetime.now(UTC) + time
    return instant(time if isinstance(time, str) else time.isoformat())
