"""Run an entry twice on stand-in data, as a league would, and report what its owner should know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from arena.agents import packages
from arena.agents.limits import MB, Limits
from arena.agents.sandbox import usage
from arena.api.league import League
from arena.contest.methods import NEWEST_METHOD
from arena.contest.track import Conditions, Run, Setting, Track
from arena.core.dataset import NO_SUPPLEMENT, Dataset, Supplement
from arena.core.models import Model
from arena.core.tables import first_difference
from arena.entries import Entry
from arena.entries.entry import check_size
from arena.entries.failures import Failure
from arena.entries.secrets import check_no_secrets
from arena.league.protocol.rules import Rules
from arena.tracks import find_track

_GENERATED = {"book": "core"}  # what each track calls its generated data, if not `synthetic`
_SEED = bytes(32)
_NAME = "dry-run"


@dataclass(frozen=True)
class Measure:
    limit: str  # its key in the rules
    used: float
    allowed: float


@dataclass(frozen=True)
class DryRun:
    ok: bool  # it ran, broke no rule, and did the same twice
    track: str
    data: str
    sandboxed: bool
    failure: Failure | None
    violations: list[str]  # those that would keep it from a rank
    deterministic: bool | None  # None if it failed
    difference: str | None
    usage: list[Measure]
    log: str


def dry_run(
    entry: Entry,
    league: str | None = None,
    data: str | Dataset | None = None,
    trusted: bool = False,
    window: str | None = None,
    supplement: Supplement = NO_SUPPLEMENT,
) -> DryRun:
    """Try `entry` under the rules of a league, at a folder or URL, or else under the defaults.

    Without `window`, they are those of the latest window that is open, or else of the latest.
    """
    rules, method, briefing, source = _terms(league, window)
    if rules.packages and not (rules.pins or trusted):  # no window has opened
        rules = rules.with_pins(packages.pin(rules.packages))
    track = find_track(rules.track, method)
    played = track.read_rules(rules.track_rules)
    if entry.kind in ("llm", "live") or not track.runs_code:
        raise ValueError("a dry run is for code; for a model, see `arena run` or `arena exam run`")
    check_no_secrets(entry)
    track.admit(entry, played)
    if league:
        check_size(entry, rules.intake.entry_mb)
    if method > 1 and (rules.pins or not rules.packages):
        packages.check_requirements(entry, rules.pins)
    if rules.pins and not trusted:
        packages.prepare(rules.packages, played.limits)
    if data:
        dataset = data if isinstance(data, Dataset) else track.load(data, played, _SEED)
    else:
        played, dataset = _stand_in(track, played, source, rules.forward.symbols)
    dataset = supplement.added_to(dataset)
    material = track.prepare(Setting(dataset.table, played, _SEED, None, briefing, dataset.tables))

    with usage.collect() as usages:
        run = track.run(_NAME, entry, material, Conditions(trusted))
    violations, difference, first = [], None, run.trajectory
    if first is not None:
        violations = _violations(track.replay([first], material)[0])
        again = track.run(_NAME, entry, material, Conditions(trusted))
        run, difference = _compare(run, again)
    return DryRun(
        ok=not (run.failure or violations or difference),
        track=rules.track,
        data=dataset.name,
        sandboxed=bool(usages) and not trusted,
        failure=run.failure,
        violations=violations,
        deterministic=None if run.failure else not difference,
        difference=difference,
        usage=_measures(usages, getattr(played, "limits", Limits())) if usages else [],
        log=run.log,
    )


def _terms(place: str | None, name: str | None) -> tuple[Rules, int, str, str]:
    """Return the rules, method and briefing, and the generated data most like the league's."""
    rules, method, briefing, source = Rules(), NEWEST_METHOD, "", None
    if place is not None:
        with League(place).reading(blobs=False) as league:
            state, now = league.state, league.now()
        windows = [state.window(name)] if name else list(state.windows.values())
        rules = state.rules
        if fitting := [each for each in windows if each.takes_entries(now)] or windows:
            window = fitting[-1]
            rules, briefing, source = window.rules, window.terms.briefing, window.terms.source
            method = window.terms.method
    if source and source.origin == "generated":
        return rules, method, briefing, source.name
    return rules, method, briefing, _GENERATED.get(rules.track, "synthetic")


def _stand_in(
    track: Track[Any, Any], rules: Model, source: str, symbols: Sequence[str]
) -> tuple[Any, Dataset]:
    """Generate data, with the league's own symbols if it names them."""
    values = rules.model_dump(by_alias=True)
    # These rules point into the real data.
    values = {key: value for key, value in values.items() if key not in ("start", "end")}
    if isinstance(values.get("cash"), str) and values["cash"] not in symbols:
        del values["cash"]
    names = sorted(set(symbols)) if "synthetic" in values else []
    if names:
        values["synthetic"]["symbols"] = len(names)
    rules = rules.parse(values, "the league's rules")
    try:
        dataset = track.load(source, rules, _SEED)
    except (ValueError, FileNotFoundError) as error:
        raise ValueError(f"this track made no stand-in data ({error}): give --data") from None
    if not names:
        return rules, dataset
    table, column = dataset.table, dataset.table["symbol"].to_pylist()
    renamed = dict(zip(sorted(set(column)), names, strict=True))
    symbol = pa.array([renamed[name] for name in column])
    table = table.set_column(table.column_names.index("symbol"), "symbol", symbol)
    return rules, Dataset(table, dataset.name, dataset.origin)


def _violations(outcome: pa.Table) -> list[str]:
    recorded = outcome["violation"].to_pylist() if "violation" in outcome.column_names else []
    return sorted(set(filter(None, recorded)))


def _compare(first: Run, second: Run) -> tuple[Run, str | None]:
    """Return the run to report on, and where the two differ."""
    if second.failure:
        return second, None
    return first, first_difference(first.trajectory, second.trajectory)


def _measures(usages: Sequence[usage.Usage], limits: Limits) -> list[Measure]:
    used = {
        "startup_seconds": max(one.startup_seconds for one in usages),
        "decision_seconds": max(one.decision_seconds for one in usages),
        "run_seconds": sum(one.run_seconds for one in usages),
        "output_mb": max(one.output_bytes for one in usages) / MB,
        "memory_mb": max(one.memory_bytes for one in usages) / MB,
    }
    # Zero means that there was none, or that this track or sandbox does not measure it.
    return [Measure(key, amount, getattr(limits, key)) for key, amount in used.items() if amount]
