"""An entrant may upgrade before the host does."""

from arena import League
from arena.league.host.windows import open_window
from arena.league.readers import status
from arena.server import guard
from arena.server.app import create_app
from tests.arena.server.served import in_a_thread
from tests.leagues import enter, new_league
from tests.support import arena


def test_a_server_of_the_first_release_takes_posts_and_is_read(
    tmp_path, toy_track, clock, monkeypatch
):
    host = new_league(tmp_path / "league", forward={"symbols": ["A"], "bars": 3})
    open_window(host, None, deadline=clock.after(hours=1), method=1)
    enter(host, "ada", "live:")
    whole, later = status._window_status, ("next_bar", "season", "symbols")

    def as_it_was(*given):
        return {key: value for key, value in whole(*given).items() if key not in later}

    monkeypatch.setattr(guard, "VERSION", "1")
    with in_a_thread(create_app(host.folder)) as url:
        with monkeypatch.context() as patch:
            patch.setattr(status, "_window_status", as_it_was)
            assert "Posted" in arena("post", url, "A=0.5", "--name", "ada").output
        monkeypatch.setattr("arena.api.league.status", lambda reader: {"read": "here"})
        assert League(url).status() == {"read": "here"}
