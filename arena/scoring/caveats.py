"""What the simulator had to assume. An outcome's metadata signs the facts, and here are words."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from arena.scoring.field import Field
from arena.sim.bars import Venue
from arena.sim.calendar import iso
from arena.sim.wording import listed

_KEY = "assumed"


def assumptions(venue: Venue, symbols: Sequence[str], first: int) -> dict[str, str]:
    """Return metadata for outcomes whose first bar is `first`. `symbols` are the real names."""
    tape, facts = venue.tape, dict[str, object]()
    dealt = np.logical_or.reduce(tape.tradable[first:])
    could_be_held = dealt | (tape.listed[first - 1] & ~tape.dormant[first - 1])
    final = tape.priced[-1 - tape.priced[::-1].any(axis=1).argmax()]  # a bar may only have payments
    if frozen := np.flatnonzero(could_be_held & tape.listed[-1] & ~final).tolist():
        last = iso(tape.times[-1 - tape.priced[::-1, frozen].argmax(axis=0)])
        facts["frozen"] = {symbols[column]: last[at] for at, column in enumerate(frozen)}
    no_volume = dealt & np.isnan(tape.traded_value[first:]).all(axis=0)
    if venue.costs.impact_bps and (columns := np.flatnonzero(no_volume).tolist()):
        names = sorted(symbols[column] for column in columns)
        facts["no_volume"] = "all" if len(names) == dealt.sum() else names
    return {_KEY: json.dumps(facts, sort_keys=True)} if facts else {}


def caveats(field: Field) -> list[str]:
    stated = {
        window: (outcome.schema.metadata or {}).get(_KEY.encode(), b"{}")
        for competitor in field.competitors
        for window, outcome in competitor.outcomes.items()
    }
    return list(dict.fromkeys(line for facts in stated.values() for line in _in_words(facts)))


def _in_words(stated: bytes) -> Iterator[str]:
    facts = json.loads(stated)
    if frozen := facts.get("frozen"):
        since = listed([f"{symbol} (since {time})" for symbol, time in frozen.items()])
        yield (
            f"Positions in {since} stay frozen at the last price, which may hide a loss. "
            "A delisting_return in the data would close them, or `arena amend --delist` while a "
            "season runs."
        )
    if symbols := facts.get("no_volume"):
        which = "" if symbols == "all" else f" for {listed(symbols)}"
        yield f"The data has no volume{which}, so trades pay no market impact."
