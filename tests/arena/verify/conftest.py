import pytest

from arena.contest.workers import Workers
from arena.core.home import host_key_path, read_key
from arena.league.host.advance import Orders, advance
from arena.league.host.windows import open_window
from tests.leagues import SMALL_BARS, Forgery, code, enter, new_league

HALF_IN = "def decide(obs):\n    return {obs.symbols[0]: 0.5}\n"


@pytest.fixture(scope="session")
def traded(tmp_path_factory):
    """The folder and key of a league with one scored window of bar trading, and open code."""
    folder = tmp_path_factory.mktemp("traded")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARENA_HOME", str(folder / "home"))
        host = new_league(folder / "league", open_code=True, **SMALL_BARS)
        open_window(host, "synthetic")
        enter(host, "ada", "builtin:random")
        enter(host, "ada", code(HALF_IN))
        enter(host, "bob", "builtin:momentum")
        advance(host, Orders(trust=["ada"], workers=Workers(jobs=1)))
        return host.folder, read_key(host_key_path(host.log.key))


@pytest.fixture
def forgery(traded, tmp_path):
    return Forgery(traded[0], tmp_path / "forged", traded[1])
