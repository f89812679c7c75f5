"""What the sandbox shows, and what it keeps from an entry that looks."""

import socket
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

import arena.data
from arena.agents.launch import open_agent
from arena.agents.limits import Limits
from arena.agents.sandbox import Child, launch, view
from arena.entries.failures import EntryFailedError
from arena.league.host.advance import advance
from arena.league.host.host import Host
from arena.league.host.windows import open_window
from tests.arena.agents.support import flat, folder, make_stage, output, play, script
from tests.leagues import SMALL_BARS, code, enter, files_of, new_league, write_prices
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("bubblewrap")


def visible(*paths, trusted=False):
    source = f"import os; print(*(p for p in {list(map(str, paths))} if os.path.exists(p)))"
    return output(source, trusted=trusted).split()


def test_no_network():
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = f"""
            import socket
            try:
                socket.create_connection({server.getsockname()}, 5); print("reached")
            except OSError:
                print("cut off")
        """
        assert output(source, trusted=True) == "reached"
        assert output(source) == "cut off"


def test_no_host_environment(monkeypatch):
    monkeypatch.setenv("A_HOSTS_SETTING", "for-the-host-alone")
    source = """
        import glob
        for file in glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline"):
            try:
                print(open(file).read().count("for-the-host" + "-alone"))
            except OSError:
                pass
    """
    assert set(output(source).split()) == {"0"}


def test_no_league_home_checkout_or_dataset(tmp_path, arena_home):
    (tmp_path / "ledger").mkdir()
    (arena_home / "sealed").touch()
    private = [tmp_path / "ledger", arena_home / "sealed", ROOT / "pyproject.toml"]
    private += [arena.data.__file__, Path(pytest.__file__).parent, "/etc/passwd"]
    assert len(visible(*private, trusted=True)) == len(private)
    assert visible(*private) == []


def test_private_folders_are_covered_even_inside_what_is_shown(tmp_path, monkeypatch):
    library = tmp_path / "lib"
    names = ["libshown.so", "home/sealed", "user/notes", "here/ledger"]
    names.append("python3.9/site-packages/arena/data/prices.csv")
    for name in names:
        (library / name).parent.mkdir(parents=True, exist_ok=True)
        (library / name).touch()
    monkeypatch.setattr(view, "_python", lambda shown=view._python(): [*shown, library])  # noqa: B008
    monkeypatch.setenv("ARENA_HOME", str(library / "home"))
    monkeypatch.setenv("HOME", str(library / "user"))
    monkeypatch.chdir(library / "here")
    assert visible(*(library / name for name in names)) == [str(library / "libshown.so")]


def test_a_league_or_its_data_in_a_folder_that_is_shown_is_refused(tmp_path, monkeypatch):
    library = tmp_path / "lib"
    library.mkdir()
    monkeypatch.setattr(view, "_python", lambda shown=view._python(): [*shown, library])  # noqa: B008
    monkeypatch.setenv("ARENA_HOME", str(library / "home"))  # which is covered
    host = new_league(library / "league", **SMALL_BARS)
    with pytest.raises(ValueError, match=r"entries could read .*prices\.csv"):
        open_window(host, write_prices(library / "prices.csv"))
    open_window(host, write_prices(tmp_path / "prices.csv"))
    enter(host, "ada", code("def decide(obs): pass"))
    before = files_of(host.folder)
    with pytest.raises(ValueError, match=r"entries could read .*league"):
        advance(host)
    assert files_of(host.folder) == before
    assert advance(Host(host.folder.rename(tmp_path / "moved"))) == ["w1"]


def test_only_the_listed_libraries_can_be_imported():
    source = """
        import pkgutil, sys
        print(*(m.name for m in pkgutil.iter_modules() if "-packages" in m.module_finder.path))
    """
    assert {"numpy", "scipy", "jsonpickle"} <= set(output(source).split()) <= set(view.LIBRARIES)


def test_only_tmp_is_writable():
    source = """
        import os
        mounts = [line.split()[1] for line in open("/proc/mounts")]
        print(*(m for m in mounts if os.path.isdir(m) and os.access(m, os.W_OK)))
    """
    assert output(source) == "/tmp"


SEARCHER = """
    import os, re, struct

    def holds(content, price):
        # Each needle is looked for in halves, so that it never lies whole in this process.
        for head, tail in price:
            at = content.find(head)
            while at >= 0:
                if content[at + len(head) :][: len(tail)] == tail:
                    return True
                at = content.find(head, at + 1)
        return False

    def places():
        with open("/proc/self/mem", "rb") as memory:
            for start, end in re.findall(r"(\\w+)-(\\w+) rw", open("/proc/self/maps").read()):
                memory.seek(int(start, 16))
                yield memory.read(int(end, 16) - int(start, 16))
        for root, folders, names in os.walk("/"):
            folders[:] = [name for name in folders if name not in ("proc", "dev", "usr", "lib")]
            for name in names:
                if name != "agent.py" and os.access(path := os.path.join(root, name), os.R_OK):
                    yield open(path, "rb").read(1 << 16)

    def decide(obs):
        price = [(bytes.fromhex(head), bytes.fromhex(tail)) for head, tail in HALVES]
        return {obs.symbols[0]: any(holds(place, price) for place in places())}
"""


def test_searching_files_and_memory_finds_a_price_only_once_it_is_past(tmp_path, arena_home):
    stage = make_stage(bars=3, seeds=1)
    price = stage.market.close[2, 0]
    for place in (tmp_path, arena_home):
        stage.market.close.tofile(place / "prices")
    forms = [price.tobytes(), repr(float(price)).encode()]
    halves = [(form[:4].hex(), form[4:].hex()) for form in forms]
    decisions, _ = play(script(f"{SEARCHER}    HALVES = {halves}"), stage, first=1)
    assert [decision.targets[0, 0] for decision in decisions] == [0, 1]


def test_an_entry_that_remembers_other_runs_knows_no_later_bar():
    entry = script("""
        import builtins, os
        def decide(obs):
            builtins.most = max(getattr(builtins, "most", 0), len(obs.closes))
            os.makedirs(f"/tmp/seen/{len(obs.closes)}", exist_ok=True)
            ahead = max(builtins.most, *map(int, os.listdir("/tmp/seen"))) - len(obs.closes)
            return {obs.symbols[0]: ahead}
    """)
    for _ in range(2):
        decisions, _ = play(entry, make_stage(seeds=3))
        assert not np.any([decision.targets for decision in decisions])


@pytest.mark.parametrize("wire", ["python", "json"])
def test_what_is_sent_does_not_depend_on_the_future(wire, monkeypatch):
    """The future here has other prices, more bars and another symbol, sorted among the rest."""
    long = make_stage(bars=9, symbols=3)
    long.market.close[:4, 1] = np.nan
    market = long.market
    known = {name: getattr(market, name)[:4, ::2] for name in ("close", "volume")}
    short = replace(
        long, market=replace(market, times=market.times[:4], symbols=("S00", "S02"), **known)
    )
    entry = script("def decide(obs): pass") if wire == "python" else IDLE_COMMAND

    sent, write = [], Child._write
    monkeypatch.setattr(
        Child, "_write", lambda child, data: sent.append(data) or write(child, data)
    )
    for stage in (long, short):
        with open_agent(entry, stage, Limits()) as agent:
            for bar in range(1, 4):
                agent.decide(bar, flat(stage))
    assert sent and sent[: len(sent) // 2] == sent[len(sent) // 2 :]


IDLE_COMMAND = folder(
    {
        "arena.toml": 'command = "./idle.sh"',
        "idle.sh": """#!/bin/sh\nwhile read -r line; do echo '{"orders": []}'; done""",
    }
)


@pytest.mark.parametrize("trusted", [False, True])
def test_a_workspace_comes_back_changed_but_without_links(tmp_path, trusted):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/kept").write_text("one")
    (tmp_path / "dropped").touch()
    source = """
        import os
        given = open("data/given").read()
        os.chdir("../workspace")
        open("notes/kept", "a").write(given)
        os.remove("dropped"); os.mkdir("dropped"); open("dropped/new", "w").close()
        os.chmod("dropped", 0)
        os.symlink("/etc", "link"); os.mkfifo("pipe")
    """
    files = {"main.py": dedent(source).encode(), "data/given": b" two"}
    with launch(["python", "main.py"], files, Limits(), trusted, workspace=tmp_path) as child:
        assert child.finish() == (0, b""), child.log
    assert (tmp_path / "notes/kept").read_text() == "one two"
    assert {path.name for path in tmp_path.rglob("*")} == {"notes", "kept", "dropped", "new"}


@pytest.mark.parametrize(
    "source",
    [
        "for n in range(9): open(f'../workspace/{n}', 'wb').write(bytes(1 << 19))",
        "for n in range(9): open(f'../workspace/{n}', 'wb').truncate(1 << 19)",
        "import os; os.makedirs('../workspace/' + 'deep/' * 200)",
    ],
)
def test_an_overfull_workspace_fails_and_changes_nothing(tmp_path, source):
    with pytest.raises(EntryFailedError) as caught:
        output(source, {"disk_mb": 2}, workspace=tmp_path)
    assert caught.value.failure == "too_much_output"
    assert not list(tmp_path.iterdir())
