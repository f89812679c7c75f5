"""Data as it was given, read as one window's track would read it."""

from dataclasses import replace
from typing import Any

from arena.contest.track import Track
from arena.core.dataset import Dataset, Given, PriceFile


def take(track: Track[Any, Any], rules: Any, data: Given, secret: bytes) -> Dataset:
    if isinstance(data, str):
        return track.load(data, rules, secret)
    if isinstance(data, PriceFile):
        from arena.tracks.bars.track import read_dataset

        data = read_dataset(data.name, replace(data.options, method_1=track.method == 1))
    return track.adopt(data)
