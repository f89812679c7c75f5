"""Loading the data that a host names, for an opening or a later delivery."""

from pathlib import Path
from typing import Any

from arena.agents.sandbox.view import check_hidden
from arena.contest.track import Track
from arena.core.dataset import Dataset, Given
from arena.league.protocol import commitments
from arena.league.protocol import events as ev
from arena.league.protocol.given import take


def load(track: Track[Any, Any], rules: Any, data: Given, salt: str) -> Dataset:
    if isinstance(data, str):
        check_unread(data)
    return take(track, rules, data, commitments.data_seed(salt))


def check_unread(data: str) -> None:
    """Refuse a file of data in which entries could look ahead."""
    if Path(data).exists():
        check_hidden(Path(data))


def source_of(dataset: Dataset) -> ev.Source:
    return ev.Source(name=dataset.name, origin=dataset.origin, tradable=dataset.tradable)
