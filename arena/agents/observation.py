"""The `obs` of a Python entry. This runs in the sandbox, so it imports nothing of arena.

A feature crosses the wire only once the entry has read it, so those that it ignores cost neither
time nor memory. The guest interjects `{"feature": NAME}`, and is sent its bars so far.
"""

from collections.abc import Callable, ItemsView, Iterable, Iterator, Sequence, ValuesView
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

GRIDS = ("open", "high", "low", "close", "volume")  # in the order in which `Observation` has them
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NO_FEATURES = "there are no features: give them with --features"

interject: Callable[[bytes, Any], Any]  # from the wire


class History:
    """Some grids so far. Room doubles when it runs out, so a bar's cost never grows."""

    def __init__(self, grids: int) -> None:
        self.bars = 0
        self._grids = self._shown = np.empty((grids, 0, 0))

    def extend(self, new: Floats) -> Floats:
        """Add grids × bars × symbols values, and return a read-only view of all."""
        start, self.bars, symbols = self.bars, self.bars + new.shape[1], new.shape[2]
        grids, rows, columns = self._grids.shape
        if self.bars > rows or symbols > columns:
            height = rows if self.bars <= rows else 2 * self.bars
            width = columns if symbols <= columns else symbols + columns // 4
            grown = np.empty((grids, height, width))
            grown[:, :start, :columns] = self._grids[:, :start]
            grown[:, :start, columns:] = np.nan
            self._grids, self._shown, columns = grown, grown.view(), width
            self._shown.flags.writeable = False
        self._grids[:, start : self.bars, :symbols] = new
        if symbols < columns:
            self._grids[:, start : self.bars, symbols:] = np.nan
        return self._shown[:, : self.bars, :symbols]


class Features(dict[str, Floats]):
    """A dict whose arrays are fetched when they are read."""

    def __init__(self, names: dict[str, Any], read: Callable[[str], Floats]) -> None:
        super().__init__(names)
        self._read = read

    def __getitem__(self, name: str) -> Floats:
        if name not in self:
            raise KeyError(f"{name}: the features are {', '.join(self)}" if self else _NO_FEATURES)
        return self._read(name)

    def __iter__(self) -> Iterator[str]:  # or `dict(features)` would copy past `__getitem__`
        return super().__iter__()

    def get(self, name: str, default: Any = None) -> Any:
        return default if name not in self else self._read(name)

    def values(self) -> Any:
        return ValuesView(self)

    def items(self) -> Any:
        return ItemsView(self)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


class Item(dict[str, Any]):
    """A piece of news. `item.text` is `item["text"]`."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(key)
        return self[key]

    @classmethod
    def of(cls, microseconds: int, symbol: str, kind: str, text: str) -> "Item":
        time = _EPOCH + timedelta(microseconds=microseconds)
        return cls(available_at=time, symbol=symbol, kind=kind, text=text)


@dataclass(slots=True)
class Observation:
    symbols: tuple[str, ...]
    opens: Floats
    highs: Floats
    lows: Floats
    closes: Floats
    volumes: Floats
    times: NDArray[np.datetime64]
    time: datetime
    features: dict[str, Floats]
    news: list[Item]
    weights: Floats
    equity: float
    seed: int
    risk: dict[str, Any]
    briefing: str

    def frame(self, bars: int | None = None, features: Iterable[str] | None = None) -> Any:
        return frame(self, bars, features)


def frame(obs: Any, bars: int | None = None, features: Iterable[str] | None = None) -> Any:
    """Return prices and features as a pandas frame, by time and symbol: all, or the last `bars`."""
    try:
        import pandas as pd
    except ModuleNotFoundError:
        raise ImportError("obs.frame() needs pandas: `pip install pandas` beside arena") from None

    rows = slice(0 if bars is None else max(len(obs.times) - bars, 0), None)
    grids = {name: getattr(obs, f"{name}s")[rows] for name in GRIDS}
    for name in obs.features if features is None else features:
        grids[column_name(name)] = obs.features[name][rows]
    levels = pd.DatetimeIndex(obs.times[rows], tz="UTC"), obs.symbols
    index = pd.MultiIndex.from_product(levels, names=["time", "symbol"])
    return pd.DataFrame(np.array([*grids.values()]).reshape(len(grids), -1).T, index, [*grids])


def column_name(feature: str) -> str:
    """Return what a feature is called in a table that also has prices."""
    taken = (*GRIDS, "time", "dividend", "delisting_return")
    return f"{feature}_feature" if feature in taken else feature


class Seen:
    """All that the host has sent so far, which is the same for every run."""

    def __init__(self) -> None:
        self._prices, self._times = History(len(GRIDS)), History(1)
        self._names: dict[str, None] = {}
        self._histories: dict[str, History] = {}  # in the order in which they were first read
        self._features: dict[str, Floats] = {}
        self._fetching = Lock()

    def update(
        self,
        times: list[int],
        symbols: tuple[str, ...],
        prices: Floats,
        news: Sequence[tuple[int, str, str, str]] = (),
        features: Sequence[bytes] = (),
        names: Sequence[str] = (),
    ) -> None:
        """Take new bars. `features` has features × symbols for each, and `names` come once."""
        grids = self._prices.extend(prices.reshape(len(GRIDS), len(times), len(symbols)))
        ticks = self._times.extend(np.array([[times]]).view(np.float64).reshape(1, -1, 1))
        time = _EPOCH + timedelta(microseconds=times[-1])
        self._shared = symbols, *grids, ticks[0, :, 0].view("M8[us]"), time
        self._news, self._shape = news, grids.shape[1:]
        if names:
            self._names = dict.fromkeys(names)
        for packed in features:
            rows = np.frombuffer(packed).reshape(len(self._histories), 1, 1, len(symbols))
            extended = map(History.extend, self._histories.values(), rows)
            self._features = dict(zip(self._histories, extended, strict=True))

    def observation(self, *own: Any) -> Observation:
        bars, symbols = self._shape
        features = Features(self._names, lambda name: self._feature(name)[0, :bars, :symbols])
        news = [Item.of(*item) for item in self._news]
        return Observation(*self._shared, features, news, *own)  # type: ignore[arg-type, call-arg]

    def _feature(self, name: str) -> Floats:
        if name not in self._features:
            with self._fetching:
                if name not in self._features:
                    (packed,) = interject(b"", {"feature": name})  # noqa: F821
                    history = self._histories[name] = History(1)
                    grid = np.frombuffer(packed).reshape(1, *self._shape)
                    self._features[name] = history.extend(grid)
        return self._features[name]
