"""A method is one version of all that is signed: how windows are prepared, replayed and scored.

A released method never changes. Methods share a track's class and its model of the rules.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final

from arena.core.models import Json

NEWEST_METHOD: Final = 2
METHODS: Final = range(1, NEWEST_METHOD + 1)


@dataclass(frozen=True)
class AddedRule:
    """A rule that earlier methods lack. Their windows never state it, and play as if `before`."""

    key: str  # dotted if it is in a table, as `costs.fee_bps`
    since: int
    before: Any

    def assumed_in(self, values: Json) -> Json:
        return _changed(values, self.key.split("."), self.before)

    def left_out_of(self, values: Json) -> Json:
        return _changed(values, self.key.split("."))


def _changed(values: Json, path: list[str], *value: Any) -> Json:
    """Return `values` with `value` at `path` or, given none, with nothing there."""
    key, *rest = path
    if not rest:
        return values | {key: value[0]} if value else {k: v for k, v in values.items() if k != key}
    table = values.get(key, {})
    if not isinstance(table, Mapping) or not (value or table):
        return values
    return values | {key: _changed(dict(table), rest, *value)}
