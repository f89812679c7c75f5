import gc
import json
import os
import subprocess
import sys
from pathlib import Path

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


def pytest_collection_modifyitems(items):
    # Side by side, these go to one test process, and share an emulator that is slow to start.
    items.sort(key=lambda item: "on_older_cpu" not in item.fixturenames)
    gc.freeze()  # Collections need not walk all that the tests have imported.


@pytest.fixture(scope="session")
def on_older_cpu():
    """Run Python on an emulated processor with no AVX or FMA, and return what it prints."""
    from tests.support import need

    def environment():
        return {key: value for key, value in os.environ.items() if key != "OPENBLAS_CORETYPE"}

    def run(*arguments):
        request = [list(map(str, arguments)), str(Path.cwd()), environment()]
        print(json.dumps(request), file=python.stdin, flush=True)
        printed, failure = json.loads(python.stdout.readline())
        assert not failure, f"{printed}{failure}"
        return printed

    script, pipe = Path(__file__).with_name("emulated.py"), subprocess.PIPE
    command = [need("qemu-x86_64"), "-cpu", "Nehalem", sys.executable, script]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment()) as python:
        yield run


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
