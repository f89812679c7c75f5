"""What happened in a window along the way, in words."""

from collections.abc import Iterator

from arena.core.models import Json
from arena.league.protocol.calendar import spelt
from arena.league.protocol.window import Amendment, Round, Window
from arena.sim.wording import listed

_WORDS = {
    "closed": "The market was closed on {date}.",
    "split": "Each share of {symbol} became {ratio:g} on {date}.",
    "accept": "The data for {symbol} on {date} is right as it was delivered.",
    "delist": "{symbol} is delisted, and its holders are paid {paid}.",
    "rename": "{symbol} is now called {new_symbol}. Entries still see its first name.",
    "add": "{symbol} can be traded from the next cutoff on.",
}


def subject(window: Window, round_: Round) -> str:
    """Say what a round was scored on: its data, or how far its season had come."""
    if not window.season:
        return f"on {round_.data.event.source.name}"
    assert round_.cutoff
    played = [bar for bar, each in window.sessions.items() if each.open <= round_.cutoff]
    return f"after {spelt(played[-1])}, bar {len(played):,} of {len(window.bars):,}"


def amendment(window: Window, amended: Amendment) -> Json:
    logged, event = amended.logged, amended.logged.event
    paid = "its last price" if event.price is None else f"{event.price:g} a share"
    text = _WORDS[event.change].format(**vars(event), paid=paid)
    if event.date and any(event.covers(s.time) and s.open <= logged.time for s in window.scheduled):
        text += " That was logged after the bar's cutoff."
    stated = event.model_dump(mode="json", exclude={"window"}, exclude_none=True)
    return {"seq": logged.seq, "time": logged.time.isoformat(), **stated, "text": text}


def given_up(round_: Round) -> list[str]:
    """Name the entries that the host did not run: in a season, on any bar so far."""
    names = [name for name, run in round_.trajectories.items() if run.event.failure == "not_run"]
    return sorted({*names, *(name for name, tally in round_.tally.items() if "not_run" in tally)})


def of_round(window: Window, round_: Round) -> Iterator[str]:
    if halted := round_.data.event.halted:
        yield f"Halted on this bar, for want of a price: {listed(halted)}."
    if delisted := round_.data.event.delisted:
        yield f"Delisted on this bar, with their holders paid out: {listed(delisted)}."
    if trusted := [name for name, tally in round_.tally.items() if "trusted" in tally]:
        yield f"Run outside the sandbox, and so able to look each bar up: {listed(trusted)}."
    if unasked := [name for name, tally in round_.tally.items() if "late" in tally]:
        yield (
            "Held on some bars because the host or the provider was down before the cutoff, "
            f"through no fault of the entry: {listed(unasked)}."
        )
    if window.revised and round_ is window.rounds[-1]:
        which = listed([f"{symbol} on {spelt(bar)}" for symbol, bar in sorted(window.revised)])
        then = "The signed bars stay, unless the host runs `arena correct`."
        yield f"The source has changed past returns: {which}.{f' {then}' * bool(window.season)}"
