"""What one entrant sends must not stall a window, or reach another's entry."""

import pytest
from nacl.signing import SigningKey

from arena.league.client.entrant import post
from arena.league.host.advance import advance
from arena.league.host.intake import FolderClient
from arena.league.host.windows import open_window
from arena.league.protocol import commitments
from arena.league.protocol import events as ev
from arena.league.protocol.requests import Commit
from arena.league.protocol.rules import Rules
from arena.verify import verify_league
from tests.leagues import code, enter, new_league


@pytest.mark.parametrize(("kind", "entry"), [("builtin", "builtin:7"), ("code", code("7"))])
def test_a_rivals_digest_opens_nothing(host, kind, entry):
    open_window(host, "dice")
    enter(host, "ada", entry)
    advance(host)
    open_window(host, "dice", rules=Rules.from_flat({"track": "toy", "open_code": True}, "rules"))
    digest = host.state.windows["w1"].entries["ada"].event.digest
    fields = {"window": "w2", "name": "eve", "digest": digest, "kind": kind, "trials": 1}
    copied = commitments.signed(
        ev.EntryCommitted, host.state.id, SigningKey.generate(), held=False, carry=False, **fields
    )
    FolderClient(host).submit(Commit(event=copied, envelope=None))
    assert advance(host) == ["w2"]
    assert not host.state.windows["w2"].reveals
    assert not list(host.folder.glob("blobs/*.zip"))
    assert verify_league(host.folder).ok


def test_weights_too_large_to_be_opened_in_the_log_are_refused(tmp_path, toy_track, clock):
    host = new_league(tmp_path / "league", track="toy", forward={"bars": 2})
    open_window(host, deadline=clock.after(hours=1))
    enter(host, "eve", "live:")
    post(FolderClient(host), "eve", {f"S{n}.NASDAQ": 1 / 5_001 for n in range(5_000)})
    with pytest.raises(ValueError, match="one post may hold 256 KiB"):
        post(FolderClient(host), "eve", {"S" * (4 << 20): 1})
