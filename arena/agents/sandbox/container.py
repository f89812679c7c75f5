"""A Docker or Podman container, for hosts without bubblewrap. Its cgroup enforces the limits."""

import os
import secrets
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from arena.agents.limits import MB
from arena.agents.sandbox import folders
from arena.agents.sandbox.backend import (
    COMPILE,
    GATE_THREADS,
    KILLED,
    PACKAGES,
    Backend,
    Job,
    Python,
    complaint_of,
    out_of_memory,
)
from arena.agents.sandbox.gate import ENGINE_FAULT
from arena.entries.failures import EntryFailedError

DEFAULT_IMAGE = "localhost/arena-sandbox"
_NOBODY = 65534
_ONCE = ("run", "--rm", "--pull=never", "--network=none", "--entrypoint=")
_DESCRIBE = (
    "import os, platform; print(*platform.python_version_tuple()[:2], platform.machine(), "
    "platform.libc_ver()[1], os.environ.get('PYTHONPATH', ''), sep='\\n')"
)


def _image() -> str:
    return os.environ.get("ARENA_IMAGE") or DEFAULT_IMAGE


@cache
def _described(engine: tuple[str, ...], image: str) -> list[str]:
    done = subprocess.run(
        [*engine, image, "python", "-c", _DESCRIBE], capture_output=True, text=True
    )
    if done.returncode:
        raise OSError(f"Python does not start in the image {image}: {done.stderr[-300:].strip()}")
    return done.stdout.splitlines()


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

    @classmethod
    def python(cls) -> Python:
        major, minor, machine, glibc, _ = _described(cls._once(), _image())
        # pip does not work out that a newer glibc runs wheels for an older one (PEP 600).
        tags = [f"_2_{older}" for older in range(int(glibc.partition(".")[2] or 0), 4, -1)]
        tags += ["2014"] if tags else []
        platforms = [f"manylinux{tag}_{machine}" for tag in tags] or [f"musllinux_1_2_{machine}"]
        options = (f"--python-version={major}.{minor}", *(f"--platform={p}" for p in platforms))
        return Python(f"{major}.{minor}", platforms[0], options)

    @classmethod
    def compiling(cls, folder: Path) -> list[str]:
        user = [] if sys.platform == "win32" else [f"--user={os.geteuid()}"]
        volume = f"--volume={folder}:{PACKAGES}:z"
        return [*cls._once(), *user, volume, _image(), "python", *COMPILE, PACKAGES]

    @classmethod
    def _once(cls) -> tuple[str, ...]:
        return cls.program, *_ONCE, *cls._engine_options()

    @classmethod
    def _engine_options(cls) -> list[str]:
        return []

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
        if job.packages:
            own = _described(self._once(), _image())[-1]
            variables["PYTHONPATH"] = f"{PACKAGES}:{own}".rstrip(":")
        return [
            *self._engine_options(),
            *([f"--volume={job.packages}:{PACKAGES}:ro,z"] if job.packages else []),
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

    @classmethod
    def _engine_options(cls) -> list[str]:
        # Unasked, Podman adds writable folders, passes on proxy settings, and sets ulimits above
        # those that a confined host may grant.
        options = ["--read-only-tmpfs=false", "--http-proxy=false"]
        options += ["--ulimit=nofile=1024", "--ulimit=nproc=8192"]
        if sys.platform != "win32" and os.geteuid():
            options.append("--userns=keep-id")
        return options
