"""From rounds to a board. The edge is a round's rank correlation, or its gain on the uniform RPS.

Rounds that share a bar are added up before any test, so that they count as one.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.core.columns import Column
from arena.core.models import Json
from arena.scoring import gates, places, pooling, reasons
from arena.scoring.board import MIN_RESAMPLED_BARS
from arena.scoring.columns import DSR
from arena.scoring.deflation import CONFIDENCE, Deflation, deflate_each, min_bars
from arena.scoring.field import Competitor, Field, Scores
from arena.sim.arrays import Floats
from arena.sim.buffers import to_numpy, whole
from arena.stats import Bootstrap, moments, ordered_mean, ordered_sum
from arena.stats.arrays import map_rows
from arena.stats.inference import RESAMPLED_CELLS, Resampled, resample, widening
from arena.tracks.forecast.rounds import FIGURES
from arena.tracks.forecast.rules import ForecastRules, Form

GATES: Mapping[str, str] = {
    "deflation": "Its edge beats the luckiest of all the trials (DSR ≥ 0.95), over enough rounds.",
    "reliability": "It took a view in half of the rounds, and had an edge in every part of them.",
    "significance": gates.GATES["significance"],
    "process": "It finished, on prices that could be traded and that allow for dividends.",
}
COLUMNS = (
    *places.COLUMNS,
    Column("spearman", "Spearman", "+.4f", "A round's rank correlation, on average. It places."),
    Column("corr", "Corr", "+.4f", "Numerai's correlation, in which the tails weigh more."),
    Column("contribution", "Contribution", "+.4f", "Numerai's MMC: its gain on the field's mean."),
    Column("rps", "RPS", ".5f", "The ranked probability score. Lower is better, and places."),
    Column("ir", "IR", "+.2f", "M6's information ratio of its decisions, for an average round."),
    Column("played", "Rounds", ",d", "Those that it forecast. The others score as neutral."),
    Column("z", "z", ".2f", "How far it stands above luck; 1.64 passes."),
    DSR,
    Column("trials", "Trials", ",d", "The attempts that the result is deflated for."),
)
DIAGNOSTIC_COLUMNS = (
    Column("score", "Edge", "+.5f", "A round's Spearman, or gain on the uniform RPS, on average."),
    Column("observations", "Separate rounds", ",d", "With a view; those that overlap count once."),
    Column("rounds_needed", "Rounds needed", ",d", "More like these that would pass deflation."),
    Column("bootstrap_p", "Bootstrap p", ".3f", "How often no edge at all looks this good."),
)
_SETBACK = 10.0  # more than any edge


@dataclass(frozen=True)
class Calendar:
    """The rounds of one window, of which those count that share no bar with an earlier window."""

    ends: NDArray[np.int64]
    counted: NDArray[np.bool_]
    overlap: int


@dataclass(frozen=True)
class Record:
    """One competitor's rounds, on the calendar of the whole field. A missed one has no edge."""

    who: Competitor
    calendars: Mapping[str, Calendar]

    @property
    def ends(self) -> NDArray[np.int64]:
        counted = (each.ends[each.counted] for each in self.calendars.values())
        return np.concatenate([np.empty(0, np.int64), *counted])

    @property
    def owed(self) -> int:
        """The separate rounds of the windows that it answers for."""
        own = (each for name, each in self.calendars.items() if name in self.who.windows)
        return sum(math.ceil(np.count_nonzero(each.counted) / each.overlap) for each in own)

    def column(self, name: str, absent: float = np.nan) -> Floats:
        return np.concatenate([[], *self._by_window(name, absent)])

    def separate_edges(self) -> Floats:
        sums = []
        for edges, each in zip(self._by_window("edge", 0), self.calendars.values(), strict=True):
            padded = np.pad(edges, (0, -len(edges) % each.overlap))
            sums.append(ordered_sum(padded.reshape(-1, each.overlap)))
        return np.concatenate([[], *sums])

    def _by_window(self, name: str, absent: float) -> Iterator[Floats]:
        for window, calendar in self.calendars.items():
            values = np.full(len(calendar.ends), absent, np.float64)
            if (outcome := self.who.outcomes.get(window)) is not None:
                kind = np.float64 if pa.types.is_floating(outcome[name].type) else np.int64
                values[:] = to_numpy(whole(outcome[name]), kind, np.nan)
            yield values[calendar.counted]


def records(field: Field, form: Form) -> list[Record]:
    """A window of the other form is left out: its edges are on another scale."""
    samples = {name: each for who in field.competitors for name, each in who.outcomes.items()}
    oldest_first = sorted(field.competitors, key=lambda who: -len(who.windows))
    calendars, spans = {}, list[tuple[int, int]]()
    for name in dict.fromkeys(window for who in oldest_first for window in who.windows):
        if name in samples and FIGURES[form][0] in samples[name].column_names:
            starts, ends = (to_numpy(whole(samples[name][k]), np.int64) for k in ("start", "time"))
            counted = np.ones(len(ends), bool)
            if name not in field.generated and len(ends):
                for first, last in spans:
                    counted &= (ends <= first) | (starts >= last)
                spans.append((starts[0], ends[-1]))
            calendars[name] = Calendar(ends, counted, fact(samples[name], "overlap"))
    return [Record(who, calendars) for who in field.competitors]


def fact(outcome: pa.Table, name: str) -> int:
    return int(outcome.schema.metadata[name.encode()])


def min_rounds(trials: int, rules: ForecastRules) -> int:
    return (min_bars(trials) - 1) * rules.overlap + 1


def score(field: Field, rules: ForecastRules) -> Scores:
    everyone = records(field, rules.form)
    trials, looks = pooling.shared_trials(field), pooling.looks(field)
    edges = [record.separate_edges() for record in everyone]
    rounds = len(everyone[0].column("edge")) if everyone else 0
    resampled, deflations, bootstrap = [], [], Bootstrap(rules.resamples)
    if rounds:
        resampled = map_rows(lambda rows: resample(rows, bootstrap), edges, RESAMPLED_CELLS)
        # A round with no view adds nothing to a record's length.
        deflations = deflate_each([own[own != 0] if own.any() else own for own in edges])
    rows, contenders = [], {}
    for at, (record, own) in enumerate(zip(everyone, edges, strict=True)):
        row = _row(record, field, rules, gates.entry_trials(trials, record.who.declared_trials))
        if row["played"]:
            deflation = replace(deflations[at], trials=row["trials"] * looks)
            row |= _judged(own, record.owed, resampled[at], deflation, rules.overlap)
            placed = row["score"] - _SETBACK * row["incomplete"]
            errors = resampled[at].shifts * (widening(len(own)) * len(own) / rounds)
            enough = len(own) >= MIN_RESAMPLED_BARS
            contenders[row["name"]] = places.Contender(placed, placed + errors if enough else None)
        failed = row["failed_gates"] + ["process"] * bool(row["faults"])
        rows.append(row | {"failed_gates": failed, "eligible": not failed, "looks": looks})
    rows.sort(key=lambda row: (not row["eligible"], not row["played"], -row["score"], row["name"]))
    for rank, row in enumerate(rows, 1):
        row["rank"] = rank if row["eligible"] else None
    rows = places.award(rows, contenders, field.interim)
    summary = {
        "entries": sum(row["role"] == "entrant" for row in rows),
        "eligible": sum(row["eligible"] for row in rows),
        "trials": trials,
        "looks": looks,
        "bars": rounds,
        "min_bars": min_rounds(trials * looks, rules),
        "unit": "rounds",
    }
    return Scores(rows, summary)


def _row(record: Record, field: Field, rules: ForecastRules, trials: int) -> Json:
    """Return an entry's figures, as if it had never been tested."""
    who, edges = record.who, record.column("edge", 0)
    faults: set[str] = {*who.failures, *["untradable"] * (not field.tradable)}
    if any(fact(outcome, "dividends_unknown") for outcome in who.outcomes.values()):
        faults.add("dividends_unknown")
    edge = _mean(edges) or 0.0
    return {
        "name": who.name,
        "role": who.role,
        "failed_gates": [] if who.failures and not who.outcomes else ["reliability"],
        "faults": sorted(faults),
        "score": edge,
        **_means(record, rules.form, edge),
        "played": int(np.count_nonzero(record.column("forecasts", 0))),
        "rounds": len(edges),
        "trials": trials,
        "incomplete": bool(who.failures),
        **dict.fromkeys(("z", "dsr", "observations", "rounds_needed", "bootstrap_p")),
    }


def _means(record: Record, form: Form, edge: float) -> Json:
    """Average each figure over the rounds, of which those of a skipped window are neutral."""
    if form == "ranking":
        absent = 0 if record.who.outcomes else np.nan
        return {name: _mean(record.column(name, absent)) for name in FIGURES[form]}
    uniform = _mean(record.column("rps") + record.column("edge"))
    return {"rps": uniform and uniform - edge, "ir": _mean(record.column("ir"))}


def _mean(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(ordered_mean(known)) + 0.0 if len(known) else None


def _judged(
    edges: Floats, owed: int, resampled: Resampled, deflation: Deflation, overlap: int
) -> Json:
    views = edges[edges != 0]
    parts = [views[part] for part in pooling.folds(len(views))]
    weak = sum(float(ordered_sum(part)) <= 0 for part in parts)
    idle = gates.is_mostly_idle(owed - len(views), owed)
    p = resampled.studentised_p_value(moments(edges).sharpe)
    passed = {
        "deflation": deflation.passed,
        "reliability": not (weak or idle),
        "significance": p < gates.ALPHA,
    }
    needed = deflation.bars_needed
    return {
        "failed_gates": [gate for gate in passed if not passed[gate]],
        "z": deflation.z,
        "dsr": deflation.dsr,
        "observations": len(views),
        "rounds_needed": needed and needed * overlap,
        "bootstrap_p": p,
        "weak_parts": weak,
        "mostly_idle": idle,
    }


def explain(row: Json) -> list[str]:
    said, failed = reasons.of_faults(row), row["failed_gates"]
    if not row["played"]:
        return said + ["It gave no forecast, so it has no place."] * ("reliability" in failed)
    if row["incomplete"]:
        said.append("A failed window could hide a loss, so it is placed after all who have none.")
    if row["score"] <= 0 and set(failed) != {"process"}:
        return [*said, "It did no better than the neutral forecast."]
    if "deflation" in failed:
        said.append(_deflation(row))
    if "reliability" in failed and row["mostly_idle"]:
        said.append("It took no view in most rounds.")
    elif "reliability" in failed:
        said.append("Its edge was not positive in every part of the period.")
    if "significance" in failed:
        p = row["bootstrap_p"]
        said.append(
            f"Its edge is not significant (bootstrap p {p:.3f}, needs under {gates.ALPHA})."
        )
    return said


def _deflation(row: Json) -> str:
    rounds, trials = f"{row['observations']:,} separate rounds", f"{row['trials']:,} trials"
    cause = f"Its {rounds} are too few for {trials}"
    if row["dsr"] < CONFIDENCE:
        cause = (
            f"Its edge over {rounds} could be the luckiest of {trials} "
            f"(DSR {DSR.show(row)}, needs {CONFIDENCE})"
        )
    more = row["rounds_needed"]
    return f"{cause}; it would take about {more:,} more rounds like these." if more else f"{cause}."
