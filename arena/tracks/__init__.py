"""The kinds of contest. A track is a module or package here that defines `TRACK`."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from arena.core.models import unknown

if TYPE_CHECKING:
    from arena.contest.track import Track


def track_names() -> list[str]:
    return sorted(module.name for module in iter_modules(__path__) if module.name != "trading")


def find_track(name: str) -> "Track[Any, Any]":
    if name not in track_names():
        raise ValueError(unknown("track", name, track_names()))
    track: Track[Any, Any] = import_module(f"{__name__}.{name}").TRACK
    return track
