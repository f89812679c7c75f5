import runpy
import subprocess
import sys

import pytest

from tests.ledger.support import KEY, NEW_KEY, changed, events_in, resigned, rewrite, small_ledger
from tests.support import ROOT, run_page

SCRIPT = str(ROOT / "docs/examples/check_ledger.py")


def test_the_page_runs_and_its_script_catches_tampering(tmp_path, monkeypatch, capsys):
    run_page(ROOT / "docs/ledger-format.md", tmp_path, monkeypatch)
    output = subprocess.check_output([sys.executable, SCRIPT, "cup"], text=True)
    assert output.startswith("4 events check out")

    def check(events):
        monkeypatch.setattr(sys, "argv", ["check_ledger.py", str(rewrite(tmp_path / "x", events))])
        runpy.run_path(SCRIPT)

    events = events_in(small_ledger(tmp_path / "honest").folder)
    check(events)
    assert "9 events check out" in capsys.readouterr().out
    rechained = resigned(changed(events, 7, payload="{}"), {5: [KEY, NEW_KEY]})
    other_signature = events[4].checkpoint.split("\n\n")[0] + "\n\n"
    other_signature += events[3].checkpoint.split("\n\n")[1]
    for seq, tampered in [
        (2, changed(events, 2, payload="{}")),
        (2, events[:2] + events[3:]),
        (7, events[:8]),
        (4, changed(events, 4, checkpoint=other_signature)),
        (8, changed(rechained, 8, checkpoint=events[8].checkpoint)),
        (5, resigned(events, {5: [NEW_KEY], 8: [NEW_KEY]})),
        (5, resigned(events, {8: [NEW_KEY]})),
        (8, resigned(events, {5: [KEY, NEW_KEY], 8: [KEY]})),
    ]:
        with pytest.raises(SystemExit, match=f"event {seq}: "):
            check(tampered)
