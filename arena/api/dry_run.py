"""Run an entry twice on stand-in data, as a league would, and report what its owner should know."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from arena.agents import packages
from arena.agents.limits import MB, Limits
from arena.agents.sandbox import usage
from arena.api import training
from arena.contest.methods import NEWEST_METHOD
from arena.contest.track import Conditions, Setting, Track
from arena.core.dataset import NO_SUPPLEMENT, Dataset, Supplement
from arena.core.models import Model
from arena.entries import Entry
from arena.entries.entry import check_size
from arena.entries.failures import Failure
from arena.entries.secrets import check_no_secrets
from arena.league.protocol.rules import Rules
from arena.league.readers.mirror import league_at
from arena.sim.buffers import to_arrow
from arena.sim.market import Market
from arena.sim.panel.timeline import FEATURES, table_of
from arena.tracks import find_track, track_names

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


@dataclass(frozen=True)
class _Terms:
    """What a league's window tells of the run to come."""

    rules: Rules
    method: int = NEWEST_METHOD
    briefing: str = ""
    generated: str | None = None  # the name of its data, if that is
    training: Dataset | None = None
    features: Sequence[str] = ()


def dry_run(
    entry: Entry,
    league: str | None = None,
    data: str | Dataset | None = None,
    trusted: bool = False,
    window: str | None = None,
    supplement: Supplement = NO_SUPPLEMENT,
    run_seconds: float | None = None,
) -> DryRun:
    """Try `entry` under the rules of a league, at a folder or URL, or else under the defaults.

    Without `window`, they are those of the latest window that is open, or else of the latest.
    `run_seconds` lowers that limit of theirs.
    """
    if window and not league:
        raise ValueError("--window names a league's window: give the league too")
    terms = _terms(league, window, train=not data) if league else _Terms(_default_rules(entry))
    rules, method, briefing = terms.rules, terms.method, terms.briefing
    if rules.packages and not (rules.pins or trusted):  # no window has opened
        rules = rules.with_pins(packages.pin(rules.packages))
    track = find_track(rules.track, method)
    played = track.read_rules(rules.track_rules)
    if entry.kind in ("llm", "live") or not track.runs_code:
        raise ValueError("a dry run is for code; for a model, see `arena run` or `arena exam run`")
    if run_seconds and run_seconds < played.limits.run_seconds:
        limits = played.limits.model_copy(update={"run_seconds": run_seconds})
        played = played.model_copy(update={"limits": limits})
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
    elif terms.training:
        played, dataset = _for_other_dates(played), terms.training
    else:
        source = terms.generated or track.stand_in
        played, dataset = _stand_in(track, played, source, (rules.season or rules.forward).symbols)
    dataset = supplement.added_to(dataset)
    if terms.features and FEATURES not in dataset.tables:
        dataset = _with_noise(dataset, terms.features)
    material = track.prepare(Setting(dataset.table, played, _SEED, None, briefing, dataset.tables))

    with usage.collect() as usages:
        run = track.run(_NAME, entry, material, Conditions(trusted))
    violations, difference, first = [], None, run.trajectory
    if first is not None:
        violations = _violations(track.replay([first], material)[0])
        again = track.run(_NAME, entry, material, Conditions(trusted))
        if again.failure:
            run = again
        else:
            difference = track.first_difference(first, again.trajectory)
    return DryRun(
        ok=not (run.failure or violations or difference),
        track=rules.track,
        data=dataset.name,
        sandboxed=bool(usages) and not trusted,
        failure=run.failure,
        violations=violations,
        deterministic=None if run.failure else not difference,
        difference=difference,
        usage=_measures(usages, played.limits) if usages else [],
        log=run.log,
    )


def _default_rules(entry: Entry) -> Rules:
    """Those of the default track, unless it refuses an entry that another recognises."""
    track, played = Rules().for_track()
    try:
        track.admit(entry, played)
    except ValueError:
        for name in track_names():
            if find_track(name).recognises(entry):
                return Rules(track=name)
    return Rules()


def _terms(place: str, name: str | None, train: bool) -> _Terms:
    with league_at(place) as league:
        if (window := training.window_to_enter(league, name)) is None:
            return _Terms(league.state.rules)
        public, terms = training.published(league, window) if train else None, window.terms
    generated = terms.source.name if terms.source and terms.source.origin == "generated" else None
    return _Terms(window.rules, terms.method, terms.briefing, generated, public, terms.features)


def _for_other_dates(rules: Model) -> Any:
    values = rules.model_dump(by_alias=True, exclude={"start", "end"})
    return rules.parse(values, "the league's rules")


def _with_noise(dataset: Dataset, features: Sequence[str]) -> Dataset:
    """Give each of a league's features random values, which change a dozen times."""
    market = Market.from_table(dataset.table)
    times = market.times.view(np.int64)[:: len(market.times) // 12 + 1]
    rows, symbols = np.divmod(np.arange(len(times) * len(market.symbols)), len(market.symbols))
    noise = np.random.default_rng(0).standard_normal((len(features), len(rows)))
    columns = dict(zip(features, map(to_arrow, noise), strict=True))
    table = table_of(times[rows], market.symbols, symbols, columns)
    return replace(dataset, tables={**dataset.tables, FEATURES: table})


def _stand_in(
    track: Track[Any, Any], rules: Model, source: str, symbols: Sequence[str]
) -> tuple[Any, Dataset]:
    """Generate data, with the league's own symbols if it names them."""
    values = _for_other_dates(rules).model_dump(by_alias=True)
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
