import pytest

from arena.agents.manifest import MAX_SOURCE_BYTES, read_manifest
from arena.entries import Entry
from tests.arena.agents.support import folder, script

DECIDE = "def decide(obs): pass"


@pytest.mark.parametrize(
    "source",
    [
        DECIDE.encode(),
        b"\xef\xbb\xbfdef decide(obs):\r\n    pass\r\n",
        b"# coding: latin-1\n# \xe9\ndecide = lambda obs: None",
        b"from helper import decide",
        b"from helper import *",
        b"try:\n    from a import b as decide\nexcept ImportError:\n    pass",
        b"raise SystemExit('never run')\ndecide = 1",
    ],
)
def test_any_way_of_defining_decide_passes(source):
    read_manifest(Entry("code", "a.py", {"a.py": source}))


@pytest.mark.parametrize(
    ("files", "main"),
    [
        ({"mine.py": DECIDE, "util.py": "# helps decide"}, "mine.py"),
        ({"main.py": "from core import decide", "core.py": DECIDE}, "main.py"),
        (
            {"arena.toml": '\ufeffmain = "src/b.py"\r\n', "src/b.py": DECIDE, "a.py": DECIDE},
            "src/b.py",
        ),
    ],
)
def test_a_folders_main_file_is_found(files, main):
    assert read_manifest(folder(files)).main == main


def test_a_command_is_a_line_a_list_or_implied():
    for command in (
        "\"node 'my agent.js'\"",
        "\"node\xa0'my agent.js'\"",
        '["node", "my agent.js"]',
    ):
        entry = folder({"arena.toml": f"command = {command}"})
        assert read_manifest(entry).command == ["node", "my agent.js"]
    assert read_manifest(script("", "-e.js")).command == ["node", "./-e.js"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (script("x = 1\ndef decide(:"), "agent.py, line 2"),
        (script("def decide(obs): pass\nreturn"), "agent.py, line 2"),
        (script("class A:\n    def decide(obs): pass"), "does not define decide"),
        (script("\0"), "agent.py"),
        (Entry("code", "a.py", {"a.py": DECIDE.encode("utf-16")}), "a.py"),
        (script("decide = " + "-" * 100_000 + "1"), "agent.py"),
        (script("#" * (MAX_SOURCE_BYTES + 1)), "over 2 MiB"),
        (script("", "agent.rb"), "arena.toml"),
        (folder({"a.py": DECIDE, "b.py": DECIDE}), "no single Python file"),
        (folder({"agent.js": ""}), "command ="),
        (folder({"arena.toml": "comand = 'x'"}), "did you mean 'command'"),
        (folder({"arena.toml": "command = node"}), "not valid TOML"),
        (folder({"arena.toml": "a = " + "[" * 100_000}), "not valid TOML"),
        (folder({"arena.toml": ""}), "give one of"),
        (folder({"arena.toml": r'command = ["a\u0000"]'}), "command.0"),
        (folder({"arena.toml": "main = '../x.py'"}), "has no file"),
        (Entry("builtin", "momentum"), "no code"),
    ],
)
def test_an_entry_that_cannot_run_is_refused(entry, message):
    with pytest.raises(ValueError, match=message):
        read_manifest(entry)
