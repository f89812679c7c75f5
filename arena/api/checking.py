"""`arena.check`: a check that the project's journal, if there is one, logs and counts."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena.checking import verdicts
from arena.checking.report import Report
from arena.journal import folders

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions


def check(
    returns: Any,
    trials: int | None = None,
    periods_per_year: float | None = None,
    *,
    benchmark: Any = None,
    risk_free: float = 0.0,
) -> Report:
    """Say whether a Sharpe ratio is more than the best that luck gives in so many trials.

    Args:
        returns: Simple returns as fractions: a list, an array, or a pandas or polars series. A
            data frame, a 2-D array of bars × strategies or a dict by name is a sweep. Or a
            result of backtesting.py, bt or vectorbt.
        trials: Every variant that was tried, this one too. A sweep or a journal counts its own.
            Otherwise the default is 20, and the report says that they were assumed.
        periods_per_year: By default it is inferred from the dates, and with none it is 252.
        benchmark: Returns to take off, times beta. They are matched by date where both have dates.
        risk_free: A rate a year that cash earns, such as 0.04, which is taken off too.

    Raises:
        ValueError: If the returns have gaps or are not numbers, or an option is out of range.
    """
    several, reading, against = verdicts.read(returns, periods_per_year, benchmark)
    return verdicts.judge(several, trials, reading, against, risk_free, _keeper())


def check_file(file: str, trials: int | None, options: "ReadOptions", **hurdle: Any) -> Report:
    from arena.checking import files

    return files.check_file(file, trials, options, keeper=_keeper(file), **hurdle)


def _keeper(file: str | None = None) -> verdicts.Keeper | None:
    if not folders.find():
        return None
    from blake3 import blake3

    from arena.api.journal import Journal, calling_code
    from arena.journal.writing import Logger

    if file is None:
        return Logger(Journal().store, "check", {}, calling_code())
    path = Path(file)  # which stands for the code; a pipe can be read only once
    digest = blake3().update_mmap(path).hexdigest() if path.is_file() else None
    return Logger(Journal().store, "check", {"file": path.name}, digest)
