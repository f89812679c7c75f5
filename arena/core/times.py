"""Instants and durations, as people type them and as the ledger stores them. All are UTC."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def duration(text: str) -> timedelta:
    match = re.fullmatch(r"([0-9]{1,5})([smhdw])", text)
    if not match:
        raise ValueError(f"{text!r} is not a duration: write one such as 90s, 15m, 4h, 1d or 2w")
    return timedelta(**{_UNITS[match[2]]: int(match[1])})


def instant(text: str) -> datetime:
    """Read an ISO 8601 time (UTC unless it has an offset), or a duration from now: `+2h`."""
    if text.startswith("+"):
        return _in_utc(datetime.now(UTC) + duration(text[1:]))
    try:
        return _in_utc(datetime.fromisoformat(text.strip().upper().removesuffix(" UTC")))
    except ValueError:
        raise ValueError(
            f"{text!r} is not a time: write one such as 2030-01-31T16:00Z, or +2h from now"
        ) from None


@lru_cache(1)  # the events of one append share their time
def from_micros(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=micros)


def to_micros(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1)


def show(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


def _in_utc(time: datetime) -> datetime:
    if not 1970 <= time.year < 3000:
        raise ValueError("expected a time between the years 1970 and 2999")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _checked(text: str) -> str:
    duration(text)
    return text


Instant = Annotated[datetime, AfterValidator(_in_utc)]
Duration = Annotated[str, AfterValidator(_checked)]
