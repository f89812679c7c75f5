"""What a journal adds up to: its counts, and one verdict on the best run."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from arena.checking import words
from arena.checking.report import Report
from arena.checking.results import Hurdle, Measured, Reading, TrialsFrom
from arena.checking.results import standing as merit
from arena.checking.verdicts import report_on
from arena.core.columns import Column
from arena.core.models import Json
from arena.core.times import from_micros, show
from arena.journal.events import Opened, Run
from arena.journal.runs import Finished, Runs, standing
from arena.journal.store import Store
from arena.scoring.series import trials_in
from arena.sim.wording import counted, listed

if TYPE_CHECKING:
    from arena.web.charts import Chart

LEADERS = 10
COLUMNS = (
    Column("name", "Name", ""),
    Column("setting", "Parameters", ""),
    Column("run", "Run", "d"),
    Column("annual_sharpe", "Sharpe", ".2f", "Of the edge, a year."),
    Column("t", "t", ".2f", "What the deflation gate compares with its bar."),
    Column("bars", "Bars", ",d"),
)
_SHOWN_CHARACTERS = 50


class Summary:
    """`best` and `on_hold_out` are reports as `arena.check` gives, or None."""

    def __init__(self, store: Store) -> None:
        self.project = store.folder.parent
        self.logged = logged = Runs(store)
        self.runs, self.distinct = len(logged.all), len(logged.distinct)
        self.failed = self.runs - len(logged.finished)
        self.effective_trials = logged.trials()
        varying = [each for each in logged.distinct if each.record.sharpe is not None]
        self.flat = self.distinct - len(varying)
        self._leaders = sorted(varying, key=standing(self.effective_trials), reverse=True)[:LEADERS]
        self.best: Report | None = None
        if self._leaders:
            best = self._leaders[0]
            self.best = _report(best, logged.measured(best), self.effective_trials, "journal")
        self.held_from, self.opened = store.held_from(), None
        self.on_hold_out: Report | None = None
        if not self.held_from and (openings := store.all(Opened)):
            opened, stored = openings[-1]
            self.held_from, self.opened = opened.start, from_micros(stored.event.time)
            if looks := _first_looks(logged, opened.start):
                self._looker, self.on_hold_out = max(looks, key=lambda pair: merit(pair[1].best))

    @property
    def leaders(self) -> list[Json]:
        """The best few distinct runs, best first."""
        return [
            {
                "run": each.number,
                **each.run.model_dump(include={"name", "params", "code"}),
                "annual_sharpe": each.annual_sharpe,
                "t": each.record.t,
                "bars": each.record.bars,
            }
            for each in self._leaders
        ]

    def rows(self) -> list[Json]:
        """Return the leaders, for `COLUMNS`."""
        return [row | {"setting": _setting(row["params"])} for row in self.leaders]

    def counts(self) -> str:
        if not self.runs:
            return "No run is logged yet."
        parts = [f"{self.distinct:,} distinct"]
        parts += [f"{n:,} {k}" for n, k in ((self.flat, "flat"), (self.failed, "failed")) if n]
        earlier = self.logged.earlier
        return (
            f"{counted(self.runs, 'run')} ({', '.join(parts)}), worth "
            f"{counted(self.effective_trials, 'independent trial')}"
            + (f" with the {earlier:,} from before the journal." if earlier else ".")
        )

    def hold_out(self) -> str:
        """Say in a sentence or two how the hold-out stands, or nothing if there is none."""
        if not self.held_from:
            return ""
        state = f"were held out until {show(self.opened)}" if self.opened else "are held out"
        text = f"Dates from {self.held_from} on {state}."
        if seen := sum(bool(run.cut_bars) for run, _ in self.logged.all):
            text += (
                f" {counted(seen, 'run')} came with held-out bars, which were cut off, but "
                "whatever made them had those dates."
            )
        if self.opened and not self.on_hold_out:
            text += " The first run to use them will be judged on them alone."
        return text

    def verdicts(self) -> Iterator[tuple[str, Report]]:
        if self.best:
            yield f"the best run, {_title(self._leaders[0].run)}", self.best
        if self.on_hold_out:
            yield f"the first look at the hold-out, {_title(self._looker)}", self.on_hold_out

    def __repr__(self) -> str:
        paragraphs = [f"{self.counts()} {self.hold_out()}"]
        for title, report in self.verdicts():
            paragraphs.append(f"{report.verdict.upper()}: {title}")
            paragraphs.append(" ".join([*words.story(report), *report.warnings]))
        return "\n".join(textwrap.fill(each, 96) for each in paragraphs)

    def to_json(self) -> Json:
        def result(report: Report | None) -> Json | None:
            if report is None:
                return None
            return {**report.to_json()["results"][0], "subtracted": report.hurdle or None}

        best, counts = result(self.best), ("runs", "distinct", "flat", "failed", "effective_trials")
        look = result(self.on_hold_out)
        hold_out = {
            "from": str(self.held_from),
            "opened": self.opened and self.opened.isoformat(),
            "first_look": look and look | {"params": self._looker.params},
        }
        return {key: getattr(self, key) for key in counts} | {
            "earlier_trials": self.logged.earlier,
            "best": best and self.leaders[0] | best,
            "leaders": self.leaders,
            "hold_out": hold_out if self.held_from else None,
        }

    def chart(self) -> "Chart":
        """Return the best Sharpe ratio so far against the rising bar. It needs a best run."""
        from arena.journal.chart import progress

        return progress(self.logged, self.effective_trials)

    def to_html(self) -> str:
        from arena.checking.tearsheet import TONES
        from arena.web import pages

        template, title = Path(__file__).with_name("summary.html"), self.project.name
        return pages.render(
            template, title=title, summary=self, words=words, tones=TONES, columns=COLUMNS
        )


def _report(one: Finished, measured: Measured, trials: int, source: TrialsFrom) -> Report:
    record = one.record
    reading = Reading(f"run {one.number}", record.periods_per_year, "as logged", trials_from=source)
    hurdle = Hurdle(record.hurdle, record.net_of_interest)
    report = report_on([measured], max(trials, 1), reading, hurdle)
    warnings = list(report.warnings)
    if one.run.generated:
        warnings.append("Its market was generated, so this says nothing of real prices.")
    if one.run.faults:
        warnings.append(f"No board would certify it, because of {listed(list(one.run.faults))}.")
    return replace(report, results=[replace(report.best, warnings=tuple(warnings))])


def _first_looks(logged: Runs, start: date) -> list[tuple[Run, Report]]:
    """Judge, on the held-out dates alone, the runs that reached them first and all at once."""
    reached = [
        each
        for each in logged.finished
        if each.record.last and each.record.last >= start and not each.run.generated
    ]
    looks = [each for each in reached if each.stored.event.time == reached[0].stored.event.time]
    parts = [_since(logged.measured(each), start) for each in looks]
    trials = trials_in([part.edge for part in parts])
    pairs = zip(looks, parts, strict=True)
    return [(one.run, _report(one, part, trials, "journal")) for one, part in pairs]


def _since(measured: Measured, start: date) -> Measured:
    returns, edge, beta = measured
    bars = np.flatnonzero(np.asarray(edge.times) >= np.datetime64(start))
    return Measured(returns.take(bars), edge.take(bars), beta)


def _title(run: Run) -> str:
    return f"{run.name} ({_setting(run.params)})" if run.params else run.name


def _setting(params: Json) -> str:
    pairs = ((k, v if isinstance(v, str) else json.dumps(v)) for k, v in params.items())
    text = ", ".join(f"{key}={value}" for key, value in pairs)
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"
