"""An entry as it is committed, and the ways in which one fails."""

from arena.entries.entry import Entry, Kind

__all__ = ["Entry", "Kind"]
