"""The default sandbox: Linux namespaces, set up by bubblewrap. It needs no daemon or cgroup."""

import json
import os
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from arena.agents.limits import MB
from arena.agents.sandbox import meter, seccomp, view
from arena.agents.sandbox.backend import (
    GATE_THREADS,
    KILLED,
    Backend,
    Job,
    complaint_of,
    out_of_disk,
    out_of_memory,
)
from arena.entries.failures import EntryFailedError

_NAMESPACES = ("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_REMEDY = """\
AppArmor forbids them, as on Ubuntu 24.04. Allow them for this one program:

sudo tee /etc/apparmor.d/arena-bwrap <<'END'
abi <abi/4.0>,
include <tunables/global>
profile arena-bwrap "{program}" flags=(unconfined) {{
  userns,
}}
END
sudo apparmor_parser --replace /etc/apparmor.d/arena-bwrap"""
_USUAL_REMEDY = (
    "Allow user namespaces (`sudo sysctl user.max_user_namespaces=15000`) or, if this is a "
    "container, start it with --privileged."
)


class Bubblewrap(Backend):
    name = "bubblewrap"
    program = "bwrap"

    def __init__(self, job: Job, stack: ExitStack) -> None:
        super().__init__(job, stack)
        self._gate: int | None = None
        self._kills_before = meter.oom_kills()
        writable = ["/tmp", "/workspace"] if job.has_workspace else ["/tmp"]
        gate = self._start(writable)
        Path(f"/proc/{gate}/oom_score_adj").write_text("1000")  # rather than the host
        # These stay readable after the sandbox has gone, and lead nowhere else meanwhile.
        self._proc = self._hold(f"/proc/{gate}/root/proc")
        self._disks = [self._hold(f"/proc/{gate}/root{folder}") for folder in writable]
        self.workspace = self._disks[-1]

    @classmethod
    def obstacle(cls, program: str) -> str | None:
        trial = (*_NAMESPACES, *_rights()[0], "--ro-bind", "/", "/", "--proc", "/proc", "/bin/true")
        if not (complaint := complaint_of(program, *trial)):
            return None
        remedy = _USUAL_REMEDY
        if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
            remedy = _APPARMOR_REMEDY.format(program=Path(program).resolve())
        return f"cannot make its namespaces ({complaint}). {remedy}"

    def stop(self) -> None:
        if self._gate is None:
            self.process.kill()
        elif self.process.poll() is None:
            # bubblewrap ends only once the kernel has emptied the gate's namespace.
            with suppress(ProcessLookupError):
                os.kill(self._gate, signal.SIGKILL)
        self.process.wait()

    def processes(self) -> list[Path]:
        return meter.processes(self._proc)

    def overrun(self) -> EntryFailedError | None:
        limits = self.job.limits
        if any(meter.written(disk) >= limits.disk_mb * MB for disk in self._disks):
            return out_of_disk(limits)
        held = meter.memory(self._proc, self._disks, exact_above=limits.memory_mb * MB)
        self.usage.memory_bytes = max(self.usage.memory_bytes, held)
        return out_of_memory(limits) if held > limits.memory_mb * MB else None

    def explain(self, exit_code: int) -> OSError | None:
        if exit_code < 0:
            return OSError("the sandbox was ended from outside: run the entry again")
        if exit_code == KILLED and meter.oom_kills() > self._kills_before:
            return OSError("this machine ran out of memory: free some, or run fewer --jobs")
        return None

    def _start(self, writable: list[str]) -> int:
        """Bring the gate up, and return its process id."""
        job, lifeline = self.job, self.lifeline()
        rights, identity = _rights()
        program = shutil.which(self.program) or self.program
        disk_bytes = job.limits.disk_mb * MB if _sizes_disks(program) else None
        processes = job.limits.processes + GATE_THREADS
        settings = {"lifeline": lifeline, "sealed": 1, "NPROC": processes, **identity}
        with (
            (job.root / "filter").open("w+b", buffering=0) as rules,
            (job.root / "info").open("w+b", buffering=0) as info,
        ):
            os.pwrite(rules.fileno(), seccomp.program(), 0)
            arguments = [
                program,
                *_NAMESPACES,
                *("--unshare-cgroup-try", "--as-pid-1", "--new-session", "--hostname", "sandbox"),
                *("--seccomp", str(rules.fileno()), "--info-fd", str(info.fileno())),
                *rights,
                *view.mounts(job.root / "entry", writable, disk_bytes, job.packages),
                *job.gate(str(view.PYTHON), **settings, **job.rlimits()),
            ]
            self.spawn(
                arguments,
                env={**view.environment(), **job.environment},
                pass_fds=[lifeline, rules.fileno(), info.fileno()],
            )
        self._gate = int(json.loads((job.root / "info").read_bytes())["child-pid"])
        return self._gate

    def _hold(self, folder: str) -> Path:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        self.stack.callback(os.close, descriptor)
        return Path(f"/proc/self/fd/{descriptor}")


@cache
def _sizes_disks(program: str) -> bool:
    """Before 0.7, as on Ubuntu 22.04, it cannot. Then `overrun` alone keeps the limit on disk."""
    return b"--size" in subprocess.run([program, "--help"], capture_output=True).stdout


def _rights() -> tuple[list[str], dict[str, int]]:
    """Return bubblewrap's options and the gate's settings that leave the command no rights.

    The kernel counts processes by user and namespace, and never holds root to the count. So where
    others get a namespace of their own, root becomes a user that nobody else is.
    """
    # In a rootless container, user 0 is an ordinary user to the kernel.
    if os.geteuid() == 0 and Path("/proc/self/uid_map").read_text().split()[:2] == ["0", "0"]:
        options = ["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
        return options, {"user": 0x7000_0000 + secrets.randbits(27)}
    return ["--cap-drop", "ALL", "--unshare-user", "--uid", "65534", "--gid", "65534"], {}
