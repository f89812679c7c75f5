"""A check in plain words, for the terminal, the tearsheet and `print`."""

import math
import textwrap
from collections.abc import Iterator

from arena.checking.results import BORDERLINE, MIN_SWEEP_BARS, Findings, Result, Sweep, standing
from arena.core.columns import Column
from arena.scoring.columns import DSR
from arena.scoring.deflation import CONFIDENCE, MIN_BARS
from arena.scoring.gates import ALPHA
from arena.sim import calendar
from arena.sim.wording import counted

Facts = Iterator[tuple[str, str]]

SWEEP_COLUMNS = (
    Column("name", "Series", ""),
    Column("verdict", "Verdict", ""),
    DSR,
    Column("shown_sharpe", "Sharpe"),
    Column("total_return", "Return", "+.1%"),
    Column("max_drawdown", "Drawdown", ".1%"),
    Column("observations", "Bars", ",d"),
    Column("step_down_p", "Romano–Wolf p", ".4f", "Its p-value, allowing for all the series."),
)
_UNITS = {"fraction": "fractions", "percent": "percentages", "level": "prices or account values"}
_CENTURY = 100


def summary(report: Findings) -> str:
    best = report.best
    lines = [f"{best.verdict.upper()}: {best.name!r}"]
    lines += textwrap.wrap(" ".join([*story(report), *best.warnings]), 96)
    facts = [*figures(best), *(sweep_figures(report.sweep) if report.sweep else ())]
    facts += reading_facts(report)
    return "\n".join([*lines, *(f"  {label:19}{text}" for label, text in facts)])


def story(report: Findings) -> list[str]:
    """Return the verdict's sentences, and what was judged if that needs saying."""
    sentences = explain(report.best)
    sentences[1:1] = _cautions(report)
    if report.hurdle:
        sentences.insert(0, f"It is judged on its returns less {report.hurdle}.")
    if (sweep := report.sweep) and sweep.series > 1:
        worth = counted(sweep.effective_trials, "independent trial")
        sentences.insert(0, f"It is the best of {sweep.series:,} series, which amount to {worth}.")
    return sentences


def _cautions(report: Findings) -> Iterator[str]:
    """Yield what the verdict rests on, and the caller did not state."""
    best = report.best
    if best.verdict == "pass":
        if best.beta is None:
            yield "The market was not taken off, so an index fund could pass too: give a benchmark."
        elif best.beta < 0.9 and not report.net_of_interest:
            yield "Interest was not taken off, and would count as skill: give a risk-free rate."
    if report.reading.trials_assumed:
        yield f"{report.results[0].trials} trials were assumed: give `trials`, the real count."
    elif report.reading.trials_from == "sweep" and best.verdict != "fail":
        yield "Only these series were counted: give the number of trials if you tried others."


def explain(result: Result) -> list[str]:
    """Say what the verdict is, where it would flip, and what it would take to pass."""
    if result.sharpe is None:
        what = "Its returns do" if result.beta is None else "What the benchmark leaves of it does"
        return [f"{what} not vary, so it has no Sharpe ratio."]
    claim = f"A Sharpe ratio of {sharpe(result, result.sharpe)} {sharpe_unit(result)}"
    luck = "luck" if result.trials == 1 else f"the luckiest of {result.trials:,} trials"
    if result.sharpe <= 0:
        return [f"{claim} shows no edge, however few variants were tried."]
    claim += f" over {result.observations:,} bars"
    if result.verdict == "pass":
        return [f"{claim} is too high to be {luck}.", _flip(result)]
    if result.dsr >= CONFIDENCE:
        finding = f"{claim} looks better than {luck}, but the record is too short to trust."
    elif result.dsr >= BORDERLINE:
        finding = f"{claim} is promising, but could still be {luck}."
    else:
        finding = f"{claim} could well be {luck}."
    return (
        [finding, _flip(result), _wait(result)] if result.trials > 1 else [finding, _wait(result)]
    )


def figures(result: Result) -> Facts:
    if result.beta is not None:
        yield "Beta", f"{result.beta:.2f} to the benchmark"
    if result.sharpe is None:
        return
    unit = sharpe_unit(result)
    yield "Sharpe ratio", f"{sharpe(result, result.sharpe)} {unit} ({interval(result)})"
    yield "Luck alone", f"{sharpe(result, result.luck_sharpe)} {unit}, {luck_note(result)}"
    others = f"textbook {result.textbook_dsr:.3f}, undeflated {result.psr:.3f}"
    yield "Deflated (DSR)", f"{dsr(result)} ({CONFIDENCE} passes; {others})"
    needed = math.ceil(result.min_effective_observations)
    worth = f"worth {math.floor(result.effective_observations):,} independent ones"
    least = f"{needed:,}" if result.observations >= MIN_BARS else f"{needed:,}, and {MIN_BARS} bars"
    yield "Bars", f"{result.observations:,}, {worth} (a pass needs {least})"
    yield "Total return", percent(result.total_return, "+")
    yield "Deepest drawdown", percent(result.max_drawdown)


def sweep_figures(sweep: Sweep) -> Facts:
    if sweep.series < 2:
        return
    if sweep.spa_p is None:
        yield "Sweep tests", f"none: they need {MIN_SWEEP_BARS} bars that all the series share"
        return
    yield (
        "Overfitting (PBO)",
        f"{sweep.pbo:.0%}: how often the best on half the bars is in the worse half on the rest"
        if sweep.pbo is not None
        else "none: the series are copies of one, so there is nothing to pick",
    )
    finding = "some series has an edge" if sweep.spa_p < ALPHA else "all could be luck"
    yield (
        "Data snooping",
        f"{finding} (SPA p {sweep.spa_p:.4f}, consistent SPA {sweep.spa_consistent_p:.4f}, "
        f"Reality Check {sweep.reality_check_p:.4f})",
    )


def sweep_rows(report: Findings) -> list[dict[str, object]]:
    """Return a row for each series, best first, for `SWEEP_COLUMNS`."""
    adjusted = report.sweep.step_down_p if report.sweep else {}
    return [
        vars(result)
        | {
            "shown_sharpe": result.annual_sharpe if result.periods_per_year else result.sharpe,
            "step_down_p": adjusted.get(result.name),
        }
        for result in sorted(report.results, key=standing, reverse=True)
    ]


def period(report: Findings) -> str:
    """Return the dates that every figure is for, after a comma, or nothing if there are none."""
    times = report.returns.times
    return "" if times is None else ", {} to {}".format(*calendar.iso(times[[0, -1]]))


def reading_facts(report: Findings) -> Facts:
    reading, returns = report.reading, report.returns
    yield "Returns", f"{len(returns.values):,}{period(report)}, from {_UNITS[reading.unit]}"
    if reading.periods_per_year is None:
        yield "Periods a year", f"unknown, as {reading.periods_source}: see --periods-per-year"
    else:
        yield "Periods a year", f"{reading.periods_per_year:,.10g} ({reading.periods_source})"
    if reading.trials_from == "journal":
        yield "Trials", f"{report.results[0].trials:,}, the effective trials in the journal"
    yield from (("Note", note) for note in reading.notes)


def sharpe(result: Result, per_period: float | None) -> str:
    """Write a Sharpe ratio as annual, where the length of a year is known."""
    value, year = per_period or 0.0, result.periods_per_year
    return f"{value * math.sqrt(year):.2f}" if year else f"{value:.3f}"


def sharpe_unit(result: Result) -> str:
    return "a year" if result.periods_per_year else "a bar"


def interval(result: Result) -> str:
    low, high = sharpe(result, result.sharpe_low), sharpe(result, result.sharpe_high)
    return f"90% interval {low} to {high}"


def luck_note(result: Result) -> str:
    tried = "one trial" if result.trials == 1 else f"the best of {result.trials:,} trials"
    return f"expected of {tried} with no skill"


def dsr(result: Result) -> str:
    return DSR.show(vars(result))


def percent(fraction: float, sign: str = "") -> str:
    return f"{fraction:{sign},.1%}" if fraction < 1e7 else "over a billion percent"


def _flip(result: Result) -> str:
    first = result.fails_from_trials
    if first is None:
        return "No number of trials would change that."
    if result.verdict == "pass":
        return f"It stops passing at {first:,} trials."
    if first == 1:
        return "It would not pass even as the only variant tried."
    if first == 2:
        return "It would pass only if no other variant had been tried."
    return f"It would pass with at most {first - 1:,} trials."


def _wait(result: Result) -> str:
    more, year = result.bars_needed, result.periods_per_year
    if more is None or (year and more > _CENTURY * year):
        return "A century of bars like these would not be enough."
    span = f" ({more / year:.1f} years)" if year and more >= year / 10 else ""
    return f"It needs about {counted(more, 'more bar')} like these{span}."
