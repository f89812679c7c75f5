"""The kinds of contest. A track is a module or package here that defines `TRACK`."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from arena.contest.methods import METHODS, NEWEST_METHOD
from arena.core.models import unknown

if TYPE_CHECKING:
    from arena.contest.track import Track


def track_names() -> list[str]:
    return sorted(module.name for module in iter_modules(__path__) if module.name != "trading")


def find_track(name: str, method: int = NEWEST_METHOD) -> "Track[Any, Any]":
    if name not in track_names():
        raise ValueError(unknown("track", name, track_names()))
    if method not in METHODS:
        raise ValueError(f"unknown method {method}; the newest is {NEWEST_METHOD}")
    track: Track[Any, Any] = type(import_module(f"{__name__}.{name}").TRACK)(method)
    if method < track.since:
        raise ValueError(f"method {method} has no {name} track")
    return track
