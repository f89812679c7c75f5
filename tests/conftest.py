import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Test processes already fill the cores; a thread pool in each would only fight over them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests also wait for disks, servers and real clocks."""
    return os.cpu_count() + 1


@pytest.fixture(autouse=True)
def arena_home(tmp_path_factory, monkeypatch):
    """No test touches the user's own keys."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ARENA_HOME", str(home))
    return home


@pytest.fixture
def clock(monkeypatch):
    from tests.leagues import Clock

    return Clock(monkeypatch)


@pytest.fixture(params=["uncached", "cached"])
def cache(request, monkeypatch):
    """Run a test as on a short league, and as on one that is long enough to be cached."""
    from tests.leagues import always_cache

    if request.param == "cached":
        always_cache(monkeypatch)


@pytest.fixture
def toy_track(monkeypatch):
    """Add the track `toy`, as dropping its one file into arena/tracks would."""
    from arena import tracks
    from tests.leagues import TOY_TRACK

    monkeypatch.setattr(tracks, "__path__", [*tracks.__path__, str(TOY_TRACK)])


@pytest.fixture
def host(tmp_path, toy_track, clock):
    """An empty league on the toy track, which takes milliseconds to score."""
    from tests.leagues import new_league

    return new_league(tmp_path / "league", track="toy")
