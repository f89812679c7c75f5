"""The report and the visualiser's logs that a backtest is asked to write."""

from collections.abc import Sequence
from pathlib import Path

from arena.core.user_files import check_output
from arena.ledger.files import write_file
from arena.sim.book import visualiser
from arena.sim.book.backtests import files_read, named
from arena.sim.book.session import Session
from arena.tracks.book.report import render_report


def check_outputs(
    strategies: Sequence[str],
    prices: Sequence[Path],
    others: Sequence[Path],
    task: Path | None,
    report: Path | None,
    log: Path | None,
) -> None:
    """Refuse a report or a log that would replace a file that the run reads, or each other."""
    logs = visualiser.log_paths(list(named(strategies)), log).values() if log else ()
    if report and report.resolve() in map(Path.resolve, logs):
        raise ValueError(f"{report} cannot be both the report and the log: name two files")
    inputs = [*files_read(strategies, prices), *others]
    if task:
        inputs += [task / "task.toml", task / "held-out"] if task.is_dir() else [task]
    for target in filter(None, [report, *logs]):
        check_output(target, inputs)


def write_outputs(
    kept: list[tuple[str, Session]], report: Path | None, log: Path | None
) -> list[Path]:
    texts = {
        **({report: render_report(kept)} if report else {}),
        **(visualiser.logs(kept, log) if log else {}),
    }
    for path, text in texts.items():
        write_file(path.resolve(), text.encode(errors="replace"))
    return list(texts)
