"""Against a host's own accidents: an older copy of the folder, and a clock that is wrong.

Beside the vault lies what was last signed, and the latest time at which the league was touched.
"""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from arena.core.times import from_micros, show, to_micros
from arena.league.protocol.claims import CLOCK_SLACK
from arena.league.protocol.state import State
from arena.ledger import Reader

AFTER_A_SEASON, OTHERWISE = timedelta(days=31), timedelta(days=366)


class Latest(NamedTuple):
    size: int = 0
    hash: str = ""  # of event `size` - 1
    time: int = 0  # in microseconds


class Guard:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "latest.json"

    def read(self) -> Latest:
        # It is not synced, so that appends cost no more. A crash can only make it older, or empty.
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Latest(*json.loads(self.path.read_bytes()))
        return Latest()

    def remember(self, log: Reader, time: datetime) -> None:
        self.path.touch(0o600)
        with self.path.open("r+") as file:  # in place, so that it is never seen empty
            file.write(json.dumps(Latest(log.size, log.last.hash, to_micros(time))).ljust(128))

    def check_folder(self, log: Reader) -> None:
        size, last, _ = self.read()
        if size == 0 or (size == log.size and last == log.last.hash):
            return
        if size > log.size or log.event(size - 1).hash != last:
            raise ValueError(
                f"{log.folder} is an older copy of its league: it lacks event {size - 1}, which "
                "this machine has signed. Use the newest copy, since signing here would fork the "
                f"league. If every newer one is lost for good, delete {self.path}"
            )

    def latest_time(self, log: Reader) -> datetime:
        return from_micros(max(self.read().time, log.last.time))


def check_not_ahead(state: State, latest: datetime, clock: datetime) -> None:
    """Refuse a clock far past all that the league expects: its time could never come back."""
    running = [window for window in state.windows.values() if not window.finished]
    ends = [window.scheduled[-1].close if window.scheduled else window.close for window in running]
    allowed = AFTER_A_SEASON if any(window.season for window in running) else OTHERWISE
    if clock - (expected := max([latest, *filter(None, ends)])) > allowed:
        raise ValueError(
            f"this machine's clock says {show(clock)}, {(clock - expected).days:,} days past all "
            "that the league expects, and a ledger's time can never go back. Set the clock or, if "
            f"it is right, run `arena advance DIR --confirm-date {clock:%Y-%m-%d}`"
        )


def check_not_behind(latest: datetime, clock: datetime) -> None:
    """Refuse what must meet a cutoff, while nobody can say what time it is."""
    if latest - clock > CLOCK_SLACK:
        raise ValueError(
            f"the host's clock says {show(clock)}, and has been at {show(latest)} before, so this "
            "could be late. The host must set the clock or, if it is right now, run "
            f"`arena advance DIR --confirm-date {clock:%Y-%m-%d}`"
        )
