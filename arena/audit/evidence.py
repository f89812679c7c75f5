"""What the gates make of the house agents: on real markets, and on edges of known strength."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from arena.api.backtest import Backtest, Entrants, contest_seed
from arena.core.dataset import Dataset
from arena.core.models import Json
from arena.sim.reading import DEFAULTS, ReadOptions
from arena.sim.synthetic import synthetic_market
from arena.tracks.bars.rules import BarsRules

STRENGTHS = (0.0, 0.5, 0.75, 1.0, 1.25)


@dataclass(frozen=True)
class Finding:
    """One dataset's board in brief, or why it has none."""

    data: str
    skipped: str | None = None
    bars: int = 0  # scored ones
    tradable: bool = True
    references: list[Json] = field(default_factory=list)
    luck_agents: int = 0
    luck_certified: int = 0
    best_luck_z: float | None = None


@dataclass(frozen=True)
class Power:
    strength: float  # 1 is the edge of `synthetic-edge`
    markets: int
    median_sharpe: float  # of the momentum agent's edge, a year, after costs
    certified: dict[str, int]  # in how many markets, by reference
    luck_certified: int  # markets in which any random agent was


def sources_in(places: Sequence[str]) -> list[str]:
    """Return each place that is a file or a dataset's name, and the files in each folder."""
    sources = []
    for place in places:
        inside = sorted(Path(place).iterdir()) if Path(place).is_dir() else None
        files = [str(path) for path in inside or () if path.is_file() and path.name[0] != "."]
        sources += [place] if inside is None else files
    return sources


def examine(source: str, rules: BarsRules, options: ReadOptions = DEFAULTS) -> Finding:
    try:
        backtest = Backtest.on(source, rules, options=options)
        rows = backtest.run(Entrants()).rows
    except ValueError as error:  # a folder of prices may hold other files too
        return Finding(Path(source).name, skipped=str(error))
    luck = [row for row in rows if row["role"] == "luck"]
    kept = ("name", "eligible", "failed_gates", "faults", "z", "annual_sharpe", "raw_return")
    references = sorted((row for row in rows if row["role"] != "luck"), key=lambda r: r["name"])
    return Finding(
        backtest.dataset.name,
        bars=max(row["observations"] or 0 for row in rows),
        tradable=backtest.dataset.tradable,
        references=[{key: row[key] for key in kept} for row in references],
        luck_agents=len(luck),
        luck_certified=sum(row["eligible"] for row in luck),
        best_luck_z=max((row["z"] for row in luck if row["z"] is not None), default=None),
    )


def power(rules: BarsRules, markets: int) -> Iterator[Power]:
    """Plant edges of rising strength in the same synthetic markets, and count who is certified."""
    for strength in STRENGTHS:
        boards = [_planted(rules, strength, number) for number in range(markets)]
        rows = [row for board in boards for row in board]
        certified = Counter(row["name"] for row in rows if row["eligible"])
        yield Power(
            strength,
            markets,
            median(row["annual_sharpe"] for row in rows if row["name"] == "momentum"),
            {row["name"]: certified[row["name"]] for row in rows if row["role"] == "reference"},
            sum(any(r["eligible"] and r["role"] == "luck" for r in board) for board in boards),
        )


def _planted(rules: BarsRules, strength: float, number: int) -> list[Json]:
    size = rules.synthetic
    market = synthetic_market(contest_seed(number), size.symbols, size.bars, edge=strength)
    dataset = Dataset(market.to_table(), "synthetic", "generated")
    return Backtest(dataset, rules, number).run(Entrants()).rows
