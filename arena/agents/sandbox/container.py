"""A Docker or Podman container, for hosts without bubblewrap. Its cgroup enforces the limits."""

import os
import secrets
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from arena.agents.limits import MB
from arena.agents.sandbox import folders
from arena.agents.sandbox.backend import (
    GATE_THREADS,
    KILLED,
    Backend,
    Job,
    complaint_of,
    out_of_memory,
)
from arena.agents.sandbox.gate import ENGINE_FAULT
from arena.entries.failures import EntryFailedError

DEFAULT_IMAGE = "localhost/arena-sandbox"
_NOBODY = 65534


def _image() -> str:
    return os.environ.get("ARENA_IMAGE") or DEFAULT_IMAGE


class Docker(Backend):
    name = "Docker"
    program = "docker"

    def __init__(self, job: Job, stack: ExitStack) -> None:
        super().__init__(job, stack)
        self.workspace = job.root / "workspace"
        self._container = f"arena-{secrets.token_hex(8)}"
        memory = job.limits.memory_mb * MB
        gate = job.gate("python", lifeline=0, sealed=1, cgroup=memory, **job.rlimits())
        # Podman leaves a file named `oom` where it was started, if the memory runs out.
        self.spawn([self.program, "run", *self._options(), _image(), *gate], cwd=job.root)

    @classmethod
    def obstacle(cls, program: str) -> str | None:
        if not (complaint := complaint_of(program, "image", "inspect", _image())):
            return None
        recipe = Path(__file__).with_name("Containerfile")
        return (
            f"has no image to run ({complaint}). See that it is running, and build one:\n\n"
            f'{cls.program} build -t {_image()} -f "{recipe}" "{recipe.parent}"'
        )

    def stop(self) -> None:
        if self.process.poll() is None:
            subprocess.run([self.program, "kill", self._container], capture_output=True)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
            self.process.kill()
        self.process.wait()

    def overrun(self) -> EntryFailedError | None:
        try:
            with suppress(OSError):  # the command is changing the folder meanwhile
                folders.listing(self.workspace, self.job.limits)
        except EntryFailedError as error:
            return error
        return None

    def explain(self, exit_code: int) -> OSError | EntryFailedError | None:
        if exit_code < 0 or exit_code == ENGINE_FAULT:
            return OSError(f"{self.name} lost the container: check that it is running, and retry")
        return out_of_memory(self.job.limits) if exit_code == KILLED else None

    def _options(self) -> list[str]:
        job, limits = self.job, self.job.limits
        user = _NOBODY if sys.platform == "win32" else os.geteuid() or _NOBODY
        variables = {"HOME": "/tmp", "USER": "entry", "LANG": "C.UTF-8", **job.environment}
        return [
            *("--rm", "--interactive", "--pull=never", "--log-driver=none", "--entrypoint="),
            *(f"--name={self._container}", "--hostname=sandbox", "--network=none", "--ipc=none"),
            *("--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
            f"--user={user}:{user}",
            *(f"--memory={limits.memory_mb}m", f"--memory-swap={limits.memory_mb}m"),
            f"--pids-limit={limits.processes + GATE_THREADS}",
            f"--tmpfs=/tmp:rw,exec,mode=1777,size={limits.disk_mb}m",
            *(f"--volume={job.root / 'entry'}:/entry:ro,z", "--workdir=/entry"),
            *([f"--volume={self.workspace}:/workspace:z"] if job.has_workspace else []),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]


class Podman(Docker):
    name = "Podman"
    program = "podman"

    def _options(self) -> list[str]:
        # Unasked, Podman adds writable folders, passes on proxy settings, and sets ulimits above
        # those that a confined host may grant.
        options = [*super()._options(), "--read-only-tmpfs=false", "--http-proxy=false"]
        options += ["--ulimit=nofile=1024", "--ulimit=nproc=8192"]
        if sys.platform != "win32" and os.geteuid():
            options.append("--userns=keep-id")
        return options
