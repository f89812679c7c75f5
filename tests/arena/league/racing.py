"""Entrants who commit to one league at once, each from a process of its own.

python -m tests.arena.league.racing FOLDER ENTRANTS COMMITMENTS
"""

import sys

from nacl.signing import SigningKey

from arena import tracks
from arena.league.host.host import Host
from tests.leagues import TOY_TRACK, enter
from tests.ledger.stress import fork, wait


def entrant(folder, number, commitments):
    key = SigningKey.generate()
    for each in range(commitments):
        enter(Host(folder), f"e{number}-{each}", key=key)


def main(folder, entrants, commitments):
    tracks.__path__.append(str(TOY_TRACK))
    Host(folder).state.rules.for_track()  # Loaded before the forks, so that all start at once.
    assert not any(map(wait, [fork(entrant, folder, n, commitments) for n in range(entrants)]))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
