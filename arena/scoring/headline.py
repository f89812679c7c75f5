"""The sentence that a board opens with. It comes from the signed rows, and is not signed."""

from collections.abc import Sequence

from arena.core.models import Json

SKILL_GATES = ("deflation", "reliability", "significance")


def unjudged_gates(summary: Json) -> tuple[str, ...]:
    """Return the gates that say nothing of any entry, because the board is too short for all."""
    bars = summary.get("bars", 0)  # or what `unit` says, of which none may be over yet
    return SKILL_GATES if (bars or "unit" in summary) and bars < summary.get("min_bars", 0) else ()


def judged(row: Json, summary: Json) -> Json:
    """Return a row with only the failures that are its own."""
    unjudged = unjudged_gates(summary)
    return row | {"failed_gates": [gate for gate in row["failed_gates"] if gate not in unjudged]}


def headline(
    rows: Sequence[Json], summary: Json, interim: bool = False, certifies: bool = True
) -> str:
    """Say who is first, how sure that is, and whether any skill is certified.

    `certifies` is false on a track whose gates do not test for skill.
    """
    entrants = [row for row in rows if row["role"] == "entrant"]
    if not entrants:
        return "No entrant is on this board."
    if "unit" in summary and not summary["bars"]:
        return f"No {summary['unit']} have been scored{' yet' * interim}."
    parts = [_first(entrants, interim)]
    if certifies:
        parts.append(_certified(entrants, summary, interim))
    return "; ".join(parts) + "."


def _first(entrants: Sequence[Json], interim: bool) -> str:
    if "place" not in entrants[0]:  # method 1 ordered only the certified
        leader = entrants[0]
        return f"{leader['name']} ranks first" if leader["rank"] else "No entrant has a rank"
    placed = [row for row in entrants if row["place"]]
    if not placed:
        return "No entrant has a place"
    name, chance = placed[0]["name"], placed[0]["chance_first"]
    if len(placed) == 1:
        return f"{name} is first, as the only entrant with a place"
    first = f"{name} is first of {len(placed):,}{' so far' * interim}"
    if level := [row["name"] for row in placed[1:] if _result(row) == _result(placed[0])]:
        first += f", level with {f'{len(level):,} others' if level[1:] else level[0]}"
    if chance is None:
        return f"{first}, on too little to say how sure that is"
    share = "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
    return f"{first}, and does best in {share} of resamples"


def _result(row: Json) -> object:
    """On a bar or two every score is the same, and the places are not."""
    return row["score"], row.get("raw_return")


def _certified(entrants: Sequence[Json], summary: Json, interim: bool) -> str:
    if interim:
        return "an interim board certifies no skill"
    if unjudged_gates(summary):
        have, need = summary["bars"], f"{summary['min_bars']:,} {summary.get('unit', 'bars')}"
        return f"no skill is certified, which takes at least {need}, and there are {have:,}"
    names = [row["name"] for row in entrants if row["eligible"]]
    if len(names) > 1:
        return f"the skill of {len(names):,} entrants is certified"
    return "its skill is certified" if names else "no skill is certified"
