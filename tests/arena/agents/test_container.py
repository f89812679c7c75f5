"""The same promises in Podman. It is one test, so that its image is made once."""

import os
import shutil
import subprocess

import pytest

from arena.agents.limits import Limits
from arena.agents.packages import pin
from arena.agents.sandbox import launch
from tests.arena.agents.image import import_image
from tests.arena.agents.misbehaviour import CASES, outcome
from tests.arena.agents.support import killed_host_leaves, output, play, script
from tests.support import ROOT, need
from tests.wheels import offer, only_index


@pytest.fixture
def image(tmp_path, monkeypatch):
    need("podman")
    if shutil.which("runc"):  # crun does not support hybrid cgroups
        (tmp_path / "containers.conf").write_text('[engine]\nruntime = "runc"\n')
        monkeypatch.setenv("CONTAINERS_CONF", str(tmp_path / "containers.conf"))
    name = f"localhost/arena-test-{os.getpid()}"
    monkeypatch.setenv("ARENA_SANDBOX", "podman")
    monkeypatch.setenv("ARENA_IMAGE", name)
    import_image("podman", name, tmp_path)
    yield name
    subprocess.run(["podman", "rmi", "--force", name], capture_output=True)


def test_podman(image, tmp_path, monkeypatch):
    decisions, _ = play(script("def decide(obs): return {obs.symbols[1]: 0.5}"))
    assert decisions[-1].targets.tolist() == [[0, 0.5, 0]] * 2

    (workspace := tmp_path / "workspace").mkdir()
    monkeypatch.setenv("http_proxy", "for-the-host-alone")
    source = f"""
        import os
        open("../workspace/made", "w").close()
        seen = os.path.exists("{ROOT}/pyproject.toml"), "http_proxy" in os.environ
        print(*seen, os.access("/entry", os.W_OK), *os.listdir("/sys/class/net"))
    """
    assert output(source, workspace=workspace) == "False False False lo"
    assert (workspace / "made").exists()

    only_index(tmp_path / "index", monkeypatch)
    offer(tmp_path / "index", "sizer", "1.0", "import numpy")
    source = (
        "import os, sizer; print(os.path.exists(sizer.__cached__), os.access(sizer.__file__, 2))"
    )
    with launch(["python", "-c", source], {}, Limits(pins=pin(["sizer"]))) as child:
        assert child.finish() == (0, b"True False\n")

    for case in ("silence", "fork bomb", "memory across processes", "disk filler"):
        assert outcome(case) == CASES[case][0], case
    assert outcome("claim to be the engine") == "crashed"
    assert killed_host_leaves(False, tmp_path) == []

    monkeypatch.setenv("ARENA_IMAGE", f"{image}-missing")
    with pytest.raises(OSError, match="Podman could not start"):
        output("pass")
