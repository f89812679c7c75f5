"""The seven generated tasks, and their suites."""

from contextlib import suppress
from pathlib import Path

from arena.core.models import unknown
from arena.sim.book.files import day_files
from arena.sim.book.markets import generate
from arena.sim.book.session import play_file
from arena.sim.book.terms import PROSPERITY
from arena.stats.draws import derive_seed
from arena.tracks.book.references import WeakReferenceError, with_hosts_reference, with_reference
from arena.tracks.book.rules import BookRules
from arena.tracks.book.strategies import SHIPPED
from arena.tracks.book.tasks import HELD_OUT, SHEET, TRAINING, Sheet, Task, read_tasks, under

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


def _instance(name: str, seed: bytes, rules: BookRules) -> Task:
    *training, held_out = (
        generate(name, seed, number, rules.ticks) for number in range(rules.training_days + 1)
    )
    limits = {product: PROSPERITY.limits[product] for product in held_out.products}
    sheet = Sheet(description=DESCRIPTIONS[name], generated=True, limits=limits)
    files = {SHEET: sheet.to_toml(), **under(HELD_OUT, day_files(held_out))}
    for day in training:
        files |= under(TRAINING, day_files(day))
    session = play_file(reference_file(name), held_out, sheet.terms, call_seconds=float("inf"))
    return with_reference(Task(name, files), session, "built in")
