"""Which entries nearly repeat an earlier one. The flag is never signed, and gates nothing.

The known strategies are the house's references, the entries committed earlier to the window, and
those of earlier windows on the same data.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from arena.core.models import Json
from arena.league.protocol import judging
from arena.league.protocol.window import Round, Window
from arena.league.readers.reader import LeagueReader
from arena.scoring.field import Field, Fingerprint
from arena.scoring.sharing import Overlay

EARLIER_ENTRIES = 50  # from other windows, the latest first: each is a file to read
_NAMED = 5


class _Known(NamedTuple):
    seq: int  # of its commitment; the house was there first
    name: str
    window: str
    fingerprint: Fingerprint


def near_copies(
    league: LeagueReader, window: Window, round_: Round, field: Field
) -> dict[str, Json]:
    """Return, for each entry that has an original, the keys that its row gains."""
    own = list(_known(window, field))
    if not any(each.name in window.entries for each in own):
        return {}
    earlier = islice(_earlier(league, window, round_), EARLIER_ENTRIES)
    known = sorted([*earlier, *own], key=lambda each: each.seq)
    bars, series, choices = zip(*(each.fingerprint for each in known), strict=True)
    flags = {}
    originals = Overlay.of(series, bars).originals(center=True, choices=choices)
    for each, found in zip(known, originals, strict=True):
        if found and each.window == window.name and each.name in window.entries:
            original = known[found[0]]
            if original.name != each.name:  # entering one's own strategy again is no copy
                flags[each.name] = _flag(original.name, original.window, found[1])
    return flags


def flagged(rows: Sequence[Json], flags: dict[str, Json]) -> list[Json]:
    return [row | flags.get(row["name"], _flag(None, None, None)) for row in rows]


def caveats(window: Window, flags: dict[str, Json]) -> Iterator[str]:
    for name, flag in islice(flags.items(), _NAMED):
        where = "" if flag["copy_window"] == window.name else f" in window {flag['copy_window']}"
        yield (
            f"{name} is a near copy of {flag['near_copy_of']}{where}, which came first: their "
            f"edges correlate at {flag['copy_similarity']:.3f}."
        )
    if len(flags) > _NAMED:
        yield f"{len(flags) - _NAMED:,} more are near copies, which `arena disqualify` lists."


def _flag(name: str | None, window: str | None, similarity: float | None) -> Json:
    return {"near_copy_of": name, "copy_window": window, "copy_similarity": similarity}


def _known(window: Window, field: Field) -> Iterator[_Known]:
    track = window.track
    strategies = replace(field, competitors=[c for c in field.competitors if c.role != "luck"])
    for name, fingerprint in track.fingerprints(strategies).items():
        seq = window.entries[name].seq if name in window.entries else -1
        yield _Known(seq, name, window.name, fingerprint)


def _earlier(league: LeagueReader, window: Window, round_: Round) -> Iterator[_Known]:
    seen = {logged.seq for logged in window.entries.values()}
    for other in reversed(league.state.windows.values()):
        if (final := other.final) is None or not _may_share_bars(window, round_, other, final):
            continue
        # One that is carried into a later window is seen there.
        new = {name: each.seq for name, each in other.entries.items() if each.seq not in seen}
        seen.update(new.values())
        outcomes = league.outcomes(other, final) if new else {}
        for name in filter(outcomes.__contains__, new):
            yield from _known(other, judging.field_of(other, final, {name: outcomes[name]}))


def _may_share_bars(window: Window, round_: Round, other: Window, final: Round) -> bool:
    ours, theirs = round_.data.event, final.data.event
    over = ours.evidence == "forward" and window.close and final.data.time <= window.close
    return (
        other.opened.seq < window.opened.seq
        and other.rules.track == window.rules.track
        and not other.season
        and ours.source.origin != "generated"
        and (ours.source.name == theirs.source.name or ours.data.digest == theirs.data.digest)
        and not over
    )
