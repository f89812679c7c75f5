"""Rank trading agents by the skill that survives deflation, and keep the proof."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena.api.checking import check as check
    from arena.api.forecast import score_forecast as score_forecast
    from arena.api.journal import Journal as Journal
    from arena.api.league import League as League
    from arena.api.running import run as run
    from arena.scoring.ranking import rank as rank
    from arena.scoring.wire import score as score

# Loaded on first use, so that `import arena.stats` brings in numpy and little else.
_HOMES = {
    "Journal": "arena.api.journal",
    "League": "arena.api.league",
    "check": "arena.api.checking",
    "rank": "arena.scoring.ranking",
    "run": "arena.api.running",
    "score": "arena.scoring.wire",
    "score_forecast": "arena.api.forecast",
}
_PACKAGES = ("ledger", "sim", "stats")
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"arena.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'arena' has no attribute {name!r}")
