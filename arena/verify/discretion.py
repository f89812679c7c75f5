"""What a host may rightly do, and could also have done because of a result that it had seen."""

from collections.abc import Container, Iterator

from arena.league.protocol import events as ev
from arena.league.protocol.state import State
from arena.league.protocol.window import Window
from arena.league.readers import notes
from arena.sim.wording import listed


def on_the_hosts_word(state: State, compared: Container[str]) -> Iterator[str]:
    """`compared` are the windows whose prices the verifier had its own copy of."""
    windows = state.windows.values()
    for window in windows:
        for seq, what in sorted(_acts(window)):
            yield f"Window {window.name} rests on the host's word in event {seq}: {what}"
    priced = [window.name for window in windows if window.is_forward and window.published]
    if names := [name for name in priced if name not in compared]:
        yield f"The prices of {listed(names)} are the host's word: compare your own with --data."


def _acts(window: Window) -> Iterator[tuple[int, str]]:
    for each in window.amendments:
        if each.logged.event.change in ("split", "delist", "rename"):  # no copy bears these out
            yield each.logged.seq, notes.amendment(window, each)["text"]
    for round_ in window.rounds:
        if isinstance(round_.data.event, ev.DataCorrected):
            yield round_.data.seq, "It changed the data after a board was out."
    for round_ in window.published[-1:]:
        seq, revealed = round_.data.seq, round_.data.event
        if revealed.gaps:
            yield seq, "Scheduled prices are missing."
        if window.is_forward and not revealed.source.tradable:
            yield seq, "It calls the prices untradable, so nobody is certified."
        if revealed.evidence != window.evidence:
            yield seq, "It opened as sealed, and was revealed as a backtest."
        if names := notes.given_up(round_):
            yield seq, f"It gave up running {listed(names)}."
    for name, decisions in window.decisions.items() if window.final and not window.season else ():
        if unopened := [each.posted.seq for each in decisions.values() if not each.opened]:
            yield min(unopened), f"It never opened what {name} posted, which fails that entry."
    if window.cancelled and window.entry_count:
        yield window.cancelled.seq, "It was cancelled after entries had come in."
