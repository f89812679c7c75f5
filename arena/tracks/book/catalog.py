"""The seven generated tasks, and their suites."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from arena.core.models import unknown
from arena.sim.book.day import Day
from arena.sim.book.files import day_files
from arena.sim.book.markets import generate
from arena.sim.book.session import play_file
from arena.sim.book.terms import PROSPERITY
from arena.stats.draws import derive_seed
from arena.tracks.book.references import WeakReferenceError, with_hosts_reference, with_reference
from arena.tracks.book.rules import BookRules
from arena.tracks.book.strategies import SHIPPED
from arena.tracks.book.tasks import (
    HELD_OUT,
    REFERENCE,
    SHEET,
    TRAINING,
    Sheet,
    Task,
    read_tasks,
    under,
)

# What a researcher is told: the mechanics, and never the edge.
DESCRIPTIONS = {
    "steady": "Make a market in one product whose price barely moves.",
    "drift": "Make a market in one product whose price wanders.",
    "spikes": "Trade one volatile product with a narrow spread.",
    "baskets": "Trade two baskets and their parts. PICNIC_BASKET1 is 6 CROISSANTS, 3 JAMS and "
    "1 DJEMBES, and PICNIC_BASKET2 is 4 CROISSANTS and 2 JAMS. Baskets cannot be made or split.",
    "options": "Trade five calls on VOLCANIC_ROCK, each named for its strike. As day D opens they "
    "have 8 - D days left, of 1,000,000 timestamps each. They are marked, never exercised.",
    "conversions": "Trade one product at home, and close positions abroad at the observed quote, "
    "paying transport and tariffs. Long positions pay for storage.",
    "insider": "Trade two products on a market where every trade names its buyer and seller.",
}
SUITES = {
    "core": ("steady", "drift", "spikes", "baskets"),
    "advanced": ("options", "conversions", "insider"),
}
_CHOICES = {**{name: (name,) for name in DESCRIPTIONS}, **SUITES, "all": tuple(DESCRIPTIONS)}
_REFERENCES = {"steady": "maker", "drift": "maker"}  # the others have files of their own name
_SPARES = 20


def is_generated(source: str) -> bool:
    return source in _CHOICES


def find_tasks(source: str, seed: bytes, rules: BookRules, trusted: bool = False) -> list[Task]:
    """Generate the task or suite of that name, or read a folder. Apply the rule `reference`."""
    if is_generated(source):
        tasks = [generate_task(name, seed, rules) for name in _CHOICES[source]]
    elif Path(source).is_dir():
        tasks = read_tasks(Path(source))
    else:
        raise ValueError(f"{unknown('task or suite', source, list(_CHOICES))} (or a task's folder)")
    if rules.reference:
        return [with_hosts_reference(task, Path(rules.reference), rules, trusted) for task in tasks]
    return tasks


def generate_task(name: str, seed: bytes, rules: BookRules) -> Task:
    """Return the instance that `seed` picks, with its built-in reference.

    On a very short day the reference may have no time to earn, and then another is drawn.
    """
    for spare in range(_SPARES):
        with suppress(WeakReferenceError):
            return _instance(name, derive_seed(seed, spare), rules)
    return _instance(name, seed, rules)


def reference_file(name: str) -> Path:
    return SHIPPED / "references" / f"{_REFERENCES.get(name, name)}.py"


def follow_from(tasks: Sequence[Task], source: str, seed: bytes, rules: BookRules) -> bool:
    """Say whether `seed` gives these tasks' days. No reference is run: it may be the host's own."""

    def follows(task: Task) -> bool:
        days = {name: data for name, data in task.files.items() if name not in (SHEET, REFERENCE)}
        seeds = [*(derive_seed(seed, spare) for spare in range(_SPARES)), seed]
        return any(_days(task.name, each, rules)[1] == days for each in seeds)

    return tuple(task.name for task in tasks) == _CHOICES.get(source) and all(map(follows, tasks))


def _instance(name: str, seed: bytes, rules: BookRules) -> Task:
    held_out, files = _days(name, seed, rules)
    limits = {product: PROSPERITY.limits[product] for product in held_out.products}
    sheet = Sheet(description=DESCRIPTIONS[name], generated=True, limits=limits)
    session = play_file(reference_file(name), held_out, sheet.terms, call_seconds=float("inf"))
    return with_reference(Task(name, {SHEET: sheet.to_toml(), **files}), session, "built in")


def _days(name: str, seed: bytes, rules: BookRules) -> tuple[Day, dict[str, bytes]]:
    """Return the held-out day, and the files of every day."""
    *training, held_out = (
        generate(name, seed, number, rules.ticks) for number in range(rules.training_days + 1)
    )
    files = under(HELD_OUT, day_files(held_out))
    for day in training:
        files |= under(TRAINING, day_files(day))
    return held_out, files
