"""Every limit holds in the real sandbox, and a fault is charged to whoever caused it."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from arena.agents.limits import Limits
from arena.agents.sandbox import launch, meter
from arena.agents.sandbox.child import LOG_BYTES
from arena.entries.failures import EntryFailedError
from tests.arena.agents.misbehaviour import CASES, outcome
from tests.arena.agents.support import killed_host_leaves, output, processes_named, python
from tests.support import ROOT, need

pytestmark = pytest.mark.usefixtures("bubblewrap")


@pytest.mark.parametrize("case", CASES)
def test_misbehaviour_is_the_entrys_failure_and_leaves_nothing(case, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    mark, descriptors = secrets.token_hex(8), len(list(Path("/proc/self/fd").iterdir()))
    assert outcome(case, mark) == CASES[case][0]
    assert not processes_named(mark)
    assert not list(tmp_path.iterdir())
    assert len(list(Path("/proc/self/fd").iterdir())) <= descriptors


@pytest.mark.parametrize("case", ["crash", "silence", "closed pipe", "flood", "huge reply"])
def test_trusted_code_keeps_the_limits_on_time_and_output(case):
    mark = secrets.token_hex(8)
    assert outcome(case, mark, trusted=True) == CASES[case][0]
    assert not processes_named(mark)


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
def test_limits_hold_for_an_ordinary_user():
    cases = ["fork bomb", "memory across processes", "disk filler"]
    program = (
        "from tests.arena.agents.misbehaviour import outcome\n"
        "from tests.arena.agents.support import output\n"
        f"print(*map(outcome, {cases}), output('import numpy, os; print(os.getuid())'))"
    )
    # Root's home is closed to others, and may hold both Python and the checkout.
    view = ["--dev-bind", "/", "/", "--tmpfs", Path.home()]
    for path in map(Path, (sys.base_prefix, sys.prefix, ROOT)):
        view += [word for parent in reversed(path.parents) for word in ("--dir", parent)]
        view += ["--ro-bind", path, path]
    user = [need("setpriv"), "--reuid=54321", "--regid=54321", "--clear-groups"]
    done = subprocess.run(
        ["bwrap", *view, "--cap-add", "ALL", *user, sys.executable, "-c", program],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], "HOME": "/nonexistent"},
    )
    assert done.stdout.split() == [*(CASES[case][0] for case in cases), "65534"], done.stderr


def test_the_process_limit_is_exact_and_each_sandbox_has_its_own():
    source = """
        import os, time
        count = 1
        try:
            while count < 40:
                os.fork() or (time.sleep(20), os._exit(0))
                count += 1
        finally:
            print(count); time.sleep(20)
    """
    with python(source, {"processes": 5}) as one, python(source, {"processes": 9}) as other:
        assert (one.receive_line(), other.receive_line()) == (b"5", b"9")


def test_pages_that_forks_share_count_once():
    source = """
        import os, time
        held = b"x" * (30 << 20)
        forks = [os.fork() or (time.sleep(0.3), os._exit(0)) for _ in range(4)]
        print(sum(os.wait()[1] for _ in forks))
    """
    assert output(source, {"memory_mb": 64}) == "0"


def test_memory_counts_after_the_first_thread_has_ended():
    source = """
        import ctypes, threading, time
        def hog():
            time.sleep(0.1); held = b"x" * (100 << 20); time.sleep(20)
        threading.Thread(target=hog).start()
        ctypes.CDLL(None).pthread_exit(None)
    """
    with pytest.raises(EntryFailedError, match="memory"):
        output(source, {"memory_mb": 64})


def test_memory_that_nobody_would_count_is_refused():
    source = """
        import ctypes, mmap, os
        def refused(call):
            try:
                return call() == -1
            except OSError:
                return True
        libc = ctypes.CDLL(None)
        print(*map(refused, [
            lambda: libc.memfd_create(b"x", 0),
            lambda: mmap.mmap(-1, 4096),
            lambda: mmap.mmap(os.open("/dev/zero", os.O_RDWR), 4096),
            lambda: libc.shmget(0, 4096, 0o1600),
            lambda: libc.unshare(0x10000000),
            lambda: mmap.mmap(-1, 4096, mmap.MAP_PRIVATE),
        ]))
    """
    assert output(source) == "True True True True True False"


def test_node_runs_under_a_small_memory_limit_and_is_held_to_it():
    need("node")
    source = "console.log('up'); held = Buffer.alloc(150 << 20, 1); setTimeout(() => {}, 20000)"
    with launch(
        ["node", "-e", f"process.stdin.once('data', () => {{{source}}})"], {}, Limits(memory_mb=96)
    ) as child:
        child.send_line(b"go")
        with pytest.raises(EntryFailedError) as caught:
            assert child.receive_line() == b"up"
            child.receive_line()
    assert caught.value.failure == "out_of_memory"


def test_quick_answers_add_up_to_the_limit_for_the_run():
    source = "import time\nfor _ in range(400): time.sleep(0.05); print()"
    with (
        python(source, {"run_seconds": 0.3}) as child,
        pytest.raises(EntryFailedError, match="whole run"),
    ):
        for _ in range(400):
            child.receive_line()


def test_time_that_the_host_spends_elsewhere_is_not_counted():
    with python("print(input()); print(input())", {"run_seconds": 0.4}) as child:
        for word in (b"one", b"two"):
            child.send_line(word)
            assert child.receive_line() == word
            time.sleep(0.35)


def test_a_busy_host_does_not_time_out_an_honest_entry():
    core = min(os.sched_getaffinity(0))
    work = f"import os, time\nos.sched_setaffinity(0, [{core}])\nprint(flush=True)\n"
    spin = "start = time.process_time()\nwhile time.process_time() < start + {}: pass\nprint()"
    with ExitStack() as stack:
        rivals = [
            stack.enter_context(python(work + "input()\n" + spin.format(0.5))) for _ in range(5)
        ]
        child = stack.enter_context(python(work + "input()\n" + spin.format(0.15)))
        for process in (*rivals, child):
            process.receive_line()
        for process in (*rivals, child):
            process.send_line(b"")
        assert child.receive_line(0.4) == b""


def test_a_command_that_never_reads_cannot_block_the_host():
    with (
        python("import time; time.sleep(20)") as child,
        pytest.raises(EntryFailedError, match="no answer"),
    ):
        child.send(bytes(1 << 20), 0.2)


def test_the_log_keeps_both_ends_and_stays_small():
    with python("import sys; sys.stderr.write('first' + 'x' * (5 << 20) + 'last')") as child:
        child.finish()
    assert child.log.startswith("first") and child.log.endswith("last")
    assert len(child.log) < 2 * LOG_BYTES + 100


@pytest.mark.parametrize("trusted", [False, True])
def test_no_process_outlives_a_killed_host(trusted, tmp_path):
    assert killed_host_leaves(trusted, tmp_path) == []


def test_a_sandbox_that_cannot_start_is_the_hosts_fault(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'no namespaces left' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OSError, match="no namespaces left"):
        output("pass")


def test_an_entry_cannot_pose_as_a_broken_sandbox():
    source = """
        import os, sys
        sys.stderr.write("bwrap: Creating new namespace failed: Cannot allocate memory")
        for number in (9, 19, 15):
            os.kill(1, number)
        os.kill(os.getpid(), 9)
    """
    with pytest.raises(EntryFailedError), python(source) as child:
        child.receive_line()


def test_a_kill_for_the_machines_lack_of_memory_is_the_hosts_fault(monkeypatch):
    with python("import os; input(); os.kill(os.getpid(), 9)") as child:
        monkeypatch.setattr(meter, "oom_kills", lambda: sys.maxsize)
        child.send_line(b"")
        with pytest.raises(OSError, match="this machine ran out of memory"):
            child.receive_line()


def test_a_missing_program_is_the_entrys_fault():
    with launch(["no-such-program"], {}, Limits()) as child, pytest.raises(EntryFailedError):
        child.receive_line()
    assert "cannot run no-such-program" in child.log


@pytest.mark.parametrize(
    "names", [["../out"], ["/etc/x"], ["n" * 300], ["a", "a/b"], ["d/" * 400 + "x"]]
)
def test_an_unusable_file_name_is_the_entrys_fault(names):
    with pytest.raises(EntryFailedError), launch(["true"], dict.fromkeys(names, b""), Limits()):
        pass


def test_without_a_sandbox_only_trusted_code_runs(tmp_path, monkeypatch):
    monkeypatch.delenv("ARENA_SANDBOX")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OSError, match=r"install bubblewrap.*--trust"):
        output("pass")
    assert output("print(1)", trusted=True) == "1"
    monkeypatch.setenv("ARENA_SANDBOX", "podmen")
    with pytest.raises(OSError, match="did you mean 'podman'"):
        output("pass")
