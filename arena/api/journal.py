"""A research journal from Python."""

import inspect
import linecache
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from blake3 import blake3

from arena.checking import verdicts
from arena.journal import folders, writing
from arena.journal.events import Run
from arena.journal.runs import Runs
from arena.journal.store import Store, store_at
from arena.journal.summary import Summary

if TYPE_CHECKING:
    import pyarrow as pa

    from arena.verify import Report

File = str | PathLike[str]


class Journal:
    """The journal of the project that `folder` lies in. It can be sent to parallel workers."""

    def __init__(self, folder: File = ".") -> None:
        if not Path(folder).is_dir():
            raise ValueError(f"there is no folder {folder}: check the path")
        if (found := folders.find(folder)) is None:
            raise ValueError(
                f"{Path(folder).resolve()} is in no project with a journal: "
                "start one with `arena journal init`"
            )
        self.folder = found

    def __repr__(self) -> str:
        return f"Journal({str(self.folder.parent)!r})"

    @classmethod
    def init(
        cls, folder: File = ".", *, hold_out: date | str | None = None, trials: int = 0
    ) -> Self:
        """Start a journal. `trials` counts the variants that were tried before it."""
        writing.start(Path(folder), None if hold_out is None else _day(hold_out), trials)
        return cls(folder)

    def log(
        self,
        returns: Any,
        params: Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        benchmark: Any = None,
        risk_free: float = 0.0,
        periods_per_year: float | None = None,
        code: File | None = None,
    ) -> None:
        """Log a backtest that any tool made.

        Args:
            returns: Whatever `arena.check` takes, or None for a run that crashed.
            params: What sets this run apart, such as `{"fast": 10, "slow": 50}`.
            code: The file to hash. By default it is the file or notebook cell that calls this.
        """
        digest = calling_code() if code is None else blake3(Path(code).read_bytes()).hexdigest()
        plain = writing.plain_params({} if params is None else params)
        if returns is None:
            run = Run(name=name or "returns", source="log", params=plain, code=digest, record=None)
            return self.store.append([run], {})
        several, reading, against = verdicts.read(returns, periods_per_year, benchmark)
        if name:
            names = [f"{name} {each.name}" for each in several] if several[1:] else [name]
            several = [replace(each, name=new) for each, new in zip(several, names, strict=True)]
        logger, year = writing.Logger(self.store, "log", plain, digest), reading.periods_per_year
        measured = verdicts.measure(logger.visible(several)[0], year, against, risk_free)
        return logger.log(measured, year, verdicts.hurdle_of(against, risk_free))

    def show(self) -> Summary:
        """Return the counts, and the best run's verdict at the effective trials."""
        return Summary(self.store)

    def trials(self) -> int:
        """Return the independent trials that all the runs amount to."""
        return Runs(self.store).trials()

    def hold_out(self, start: date | str) -> None:
        """Leave out the dates from `start` on, until `open`. No run may have used them."""
        writing.hold_out(self.store, _day(start))

    def open(self) -> date:
        """End the hold-out, for good, and return its first date."""
        return writing.open_hold_out(self.store)

    def sql(self, query: str) -> "pa.Table":
        """Run a query on the views `runs`, `returns` and `events`."""
        from arena import sql

        return sql.query(self.store, query)

    def verify(self, *, key: str | None = None, since: File | None = None) -> "Report":
        """Check every signature and blob. `since` is the file of an earlier result."""
        from arena.verify import pins
        from arena.verify.journal import verify_journal

        earlier = None if since is None else pins.read_since(fspath(since))
        note = earlier if earlier is None or isinstance(earlier, str) else earlier.checkpoint
        return verify_journal(self.folder, key and pins.read_key(key), note)

    @property
    def store(self) -> Store:
        return store_at(self.folder)


def calling_code() -> str | None:
    """Return a hash of the file or notebook cell that called into arena, or else its bytecode."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "arena":
        frame = frame.f_back
    if frame is None:
        return None
    # A function that joblib sent to a worker has lost its file's name, but not its `__file__`.
    code, script = frame.f_code, str(frame.f_globals.get("__file__"))
    lines = linecache.getlines(code.co_filename) or linecache.getlines(script)
    values = [each for each in code.co_consts if isinstance(each, int | float | str)]
    source = "".join(lines) or repr((code.co_code, code.co_names, values))
    return blake3(source.encode()).hexdigest()


def _day(given: date | str) -> date:
    if isinstance(given, date):
        return given.date() if isinstance(given, datetime) else given
    try:
        return date.fromisoformat(given)
    except (ValueError, TypeError):
        raise ValueError(f"{given!r} is not a date: write one such as 2024-01-01") from None
