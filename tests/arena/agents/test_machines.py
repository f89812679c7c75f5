"""Finding a sandbox on machines unlike this one. PATH holds only the stand-ins written here."""

import pytest

from arena.agents.sandbox import bubblewrap, find_sandbox, seccomp
from tests.arena.agents.misbehaviour import CASES, outcome
from tests.arena.agents.support import output
from tests.support import need

FORBIDDEN = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(**scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    monkeypatch.delenv("ARENA_SANDBOX", raising=False)
    return install


def test_a_bubblewrap_that_cannot_size_a_disk_runs_entries_and_keeps_the_limit(install):
    install(
        bwrap=f"""
        for word; do case $word in
            --help) echo usage; exit;;
            --size) echo 'bwrap: Unknown option --size' >&2; exit 1;;
        esac; done
        exec {need("bwrap")} "$@"
        """
    )
    assert output("open('/tmp/x', 'w').write('x'); print(1)") == "1"
    assert outcome("disk filler") == CASES["disk filler"][0]


def test_the_first_sandbox_that_can_run_is_taken(install):
    install(bwrap=FORBIDDEN, podman="exit 125", docker="exit 0")
    assert find_sandbox().name == "Docker"


def test_with_none_that_runs_each_gets_its_remedy_and_is_tried_again(
    install, tmp_path, monkeypatch
):
    (tmp_path / "switch").write_text("1\n")
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", tmp_path / "switch")
    install(bwrap=FORBIDDEN, podman="echo 'image not known' >&2; exit 125")
    with pytest.raises(OSError, match="uid map: Permission denied") as raised:
        find_sandbox()
    lines = str(raised.value).splitlines()
    assert f'profile arena-bwrap "{tmp_path / "bwrap"}" flags=(unconfined) {{' in lines
    assert any(line.startswith("podman build -t localhost/arena-sandbox") for line in lines)
    install(bwrap="exit 0")
    assert find_sandbox().name == "bubblewrap"


def test_a_processor_with_no_filter_is_the_machines_fault(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "riscv64")
    with pytest.raises(OSError, match="not made for riscv64"):
        seccomp.program()
