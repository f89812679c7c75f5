"""Why a bar cannot be signed, and the amendments that would settle that."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from arena.core.models import Json
from arena.league.protocol import events as ev
from arena.league.protocol.calendar import spelt


class Stall(ValueError):
    """A bar cannot be signed. Any one of the `remedies`, which are amendments, would settle it.

    A `patient` one may end by itself, since its delivery need not be final yet.
    """

    def __init__(self, reason: str, remedies: Sequence[Json] = (), patient: bool = False) -> None:
        self.reason, self.remedies, self.patient = reason, remedies, patient
        self.options = tuple(map(_options_of, remedies))
        commands = " or ".join(f"`arena amend DIR {o} --reason TEXT`" for o in self.options)
        remedy = f"Give other data{f', or run {commands}' if commands else ''}."
        # An amendment is for good, so it is never the advice for what may yet come.
        late = "The source may only be late, so wait and advance again."
        super().__init__(f"{reason} {late if patient else remedy}")


def _options_of(amendment: Mapping[str, object]) -> str:
    """Return the options of `arena amend` that make an amendment."""
    stated = (amendment.get(key) for key in ("symbol", "new_symbol", "ratio", "date"))
    price = amendment.get("price")
    words = [f"--{amendment['change']}", *filter(None, stated)]
    words += [] if price is None else ["--price", price]
    return shlex.join(f"{word:.12g}" if isinstance(word, float) else str(word) for word in words)


def amendment_of(options: str) -> Json:
    """Undo `_options_of`, for an amendment with no price."""
    flag, *values = shlex.split(options)
    change: Any = flag.removeprefix("--")
    return {"change": change, **dict(zip(ev.WindowAmended.NEEDS[change], values, strict=True))}


def accepting(symbols: Sequence[str], bar: datetime) -> Json:
    symbol = symbols[0] if len(symbols) == 1 else ev.EVERY_SYMBOL
    return {"change": "accept", "symbol": symbol, "date": spelt(bar)}
