"""A window's rules: in a few plain sentences, and key by key."""

import json
from collections.abc import Iterator

from arena.core.models import Json
from arena.league.protocol.window import Window
from arena.sim.wording import counted, listed
from arena.site.calendar import day, minute


def sentences(window: Window) -> list[str]:
    return [*_when(window), *window.track.describe(window.track_rules), *_entering(window)]


def _when(window: Window) -> Iterator[str]:
    if window.season and window.bars:
        yield (
            f"The season has {counted(len(window.bars), 'bar')}, from {day(window.bars[0])} to "
            f"{day(window.bars[-1])}, on {listed(window.symbols, 30)}. There is a board after "
            "each, and only the last is final."
        )
        yield "Code and posts count from the next cutoff."
        if window.season.join_by:
            yield f"The last day to join is {day(window.season.join_by)}, in UTC."
    elif window.terms.deadline:
        yield f"The deadline for entries is {minute(window.terms.deadline)}."
    else:
        yield "Entries are taken until the host closes the window."


def _entering(window: Window) -> Iterator[str]:
    rules = window.rules
    who = "Anyone may enter" if rules.intake.open else "Entering takes an invitation"
    yield (
        f"{who}. The server takes {counted(rules.intake.commitments, 'commitment')} from each "
        "entrant, and every one counts as an attempt."
    )
    if window.track.runs_code:
        yield f"Entrants' code {'is published' if rules.open_code else 'stays private'}."
    if rules.reveal == "retire":
        yield "The data and the raw results are withheld until the host retires the window."


def flat_rules(window: Window) -> dict[str, str]:
    """Return the rules that bear on a window, under the keys that a rules file gives them."""
    left_out = {"title", "schedule", "track_rules"}
    if window.terms.evidence != "forward" or window.season:
        left_out.add("forward")
    if not window.season:
        left_out.add("season")
    own = window.rules.model_dump(mode="json", exclude=left_out, exclude_unset=True)
    return dict(_flatten(own | window.rules.track_rules))


def _flatten(values: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if value in (None, "", [], {}):
            yield prefix + key, "none"
        elif isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield prefix + key, text
