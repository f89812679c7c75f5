"""A league of a million events."""

import sys

from nacl.signing import SigningKey

from arena.league.host.windows import cancel_window, open_window
from arena.league.protocol import commitments
from arena.league.protocol import events as ev
from tests.benchmarks.harness import Figure, process
from tests.leagues import SMALL_BARS, new_league
from tests.support import ARENA

WINDOWS, ENTRANTS = 100, 10_000


def fill(folder):
    host, keys = new_league(folder, **SMALL_BARS), [SigningKey.generate() for _ in range(ENTRANTS)]
    league, fields = host.state.id, {"kind": "code", "trials": 1, "held": False, "carry": False}
    for _ in range(WINDOWS):
        window = open_window(host, "synthetic").window.name
        events = (
            commitments.signed(
                ev.EntryCommitted,
                league,
                key,
                window=window,
                name=f"e{n}",
                digest=f"{n:064x}",
                **fields,
            )
            for n, key in enumerate(keys)
        )
        with host.writing() as batch:
            for event in events:
                batch.add(event)
        if window != f"w{WINDOWS}":
            cancel_window(host, window, "Only the last is open")


def measure(folder):
    # In a process of its own, whose memory the commands below do not inherit.
    script = f"from {__name__} import fill; import sys; fill(sys.argv[1])"
    process(sys.executable, "-c", script, league := folder / "league")
    took, memory = process(ARENA, "status", league)
    yield Figure("The first command, which builds the cache", took, "s", at_most=20)
    yield Figure("The same", memory, "MB", at_most=1000)
    note = f"{WINDOWS} windows of {ENTRANTS:,} commitments"
    for words in (["status", league], ["commit", league, "builtin:momentum", "--name", "ada"]):
        took = min(process(ARENA, *words)[0] for _ in range(3))
        yield Figure(f"`{words[0]}`", took, "s", at_most=1, note=note)
