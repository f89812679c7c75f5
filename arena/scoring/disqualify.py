"""Why each entry is out, and what else should give pause, under SharpeBench's names."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from arena.core.models import Json
from arena.scoring.deflation import MIN_BARS
from arena.scoring.sharing import Overlay
from arena.scoring.submissions import Submission, bars_of, returns_of

HIGH_SELECTION_GAP = 0.20
LOW_RETENTION = 0.5

_HARD = {
    "deflation": "dsr_below_bar",
    "reliability": "failed_pass_k",
    "significance": "bootstrap_insignificant",
    "process": "process_violation",
    "mandate": "mandate_breached",
}


def disqualify(rows: Sequence[Json], originals: Mapping[str, str] | None = None) -> Json:
    """Sort a board's findings into hard gates, which unrank, and advisory flags, which do not.

    `originals` is what `rediscoveries` found. A league's rows name their own.
    """
    found = []
    for row in rows:
        hard, flags = list(_hard(row)), dict(_advisory(row, originals or {}))
        found.append(
            {
                "name": row["name"],
                "eligible": row["eligible"],
                "hard": hard,
                "advisory": list(flags),
                "reasons": [*hard, *flags],
                "explanation": [*row["reasons"], *flags.values()],
            }
        )
    totals = Counter(reason for each in found for reason in each["reasons"])
    return {"rows": found, "totals": dict(totals.most_common())}


def rediscoveries(entries: Sequence[Submission]) -> dict[str, str]:
    """Map each entry to the first before it with nearly the same returns, at any scale or sign."""
    records = {each.name: returns_of(each) for each in entries}
    names = [name for name in records if len(records[name]) >= MIN_BARS]  # fewer match by chance
    bars = {each.name: bars_of(each) for each in entries}
    overlay = Overlay.of([records[name] for name in names], [bars[name] for name in names])
    originals = zip(names, overlay.originals(center=False), strict=True)
    return {name: names[found[0]] for name, found in originals if found}


def _hard(row: Json) -> Iterator[str]:
    yield from (_HARD.get(gate, gate) for gate in row["failed_gates"])
    if "dsr" in row and row["dsr"] is None:
        yield from ("deflation_unavailable", "bootstrap_unavailable")


def _advisory(row: Json, originals: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    gap, retention = row.get("selection_gap"), row.get("retention")
    if gap is not None and gap > HIGH_SELECTION_GAP:
        yield "high_selection_gap", f"Its best candidate's DSR is {gap:.2f} above the median's."
    if original := originals.get(row["name"], row.get("near_copy_of")):
        yield "is_rediscovery", f"Its returns repeat those of {original}."
    if retention is not None and retention < LOW_RETENTION:
        yield "oos_decay", f"Its later Sharpe ratio is {retention:.0%} of its first."
