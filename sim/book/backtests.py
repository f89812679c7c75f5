"""Several strategy files on several days."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from arena.sim.book.day import Day
from arena.sim.book.files import prices_among, read_day
from arena.sim.book.session import MAIN, Session

_REPORTS = (".html", ".log")  # what an earlier run left beside a strategy


def read_days(
    prices: Sequence[Path], trades: Sequence[Path], observations: Sequence[Path]
) -> Iterator[Day]:
    """Yield the days of prices files and folders. Other files go with them in order."""
    paths = expand(prices)
    for kind, given in {"trades": trades, "observations": observations}.items():
        if given and len(given) != len(paths):
            raise ValueError(
                f"there are {len(paths)} prices files and {len(given)} of {kind}: give one "
                f"--{kind} for each, or none to have them found by name"
            )
    nothing = [None] * len(paths)
    return map(read_day, paths, trades or nothing, observations or nothing)


def expand(prices: Sequence[Path]) -> list[Path]:
    return [path for each in prices for path in (_prices_in(each) if each.is_dir() else [each])]


def _prices_in(folder: Path) -> list[Path]:
    if names := prices_among(path.name for path in folder.iterdir()):
        return [folder / name for name in names]
    raise ValueError(f"{folder} has no file named like prices_round_1_day_0.csv")


def files_read(strategies: Sequence[str], prices: Sequence[Path]) -> Iterator[Path]:
    """Yield the days' files, and each strategy with all that it may import or open."""
    for path in expand(prices):
        yield from (path, *path.parent.glob("*.[cC][sS][vV]"))
    for path in map(Path, strategies):
        beside = path.rglob("*") if path.is_dir() else path.parent.glob("*.py")
        yield path if path.is_file() else path / MAIN
        yield from (file for file in beside if file.is_file() and file.suffix not in _REPORTS)


def named(strategies: Sequence[str]) -> dict[str, str]:
    """Name strategies by their files' stems or, if those clash, by their paths."""
    stems = [Path(path.removeprefix("builtin:")).absolute().stem for path in strategies]
    names = stems if len(set(stems)) == len(stems) else strategies
    return dict(zip(names, strategies, strict=True))


def run_all(
    strategies: Sequence[str], days: Iterable[Day], play: Callable[[Path, Day], Session]
) -> Iterator[tuple[str, Session]]:
    """Yield each strategy's name and session, reading each day once."""
    for day in days:
        for name, path in named(strategies).items():
            yield name, play(Path(path), day)
