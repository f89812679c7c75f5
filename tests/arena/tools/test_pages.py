import re
from pkgutil import resolve_name

from tests.support import ROOT, run_page


def test_the_page_on_the_tools(folder, monkeypatch):
    shown = "\n".join(run_page(ROOT / "docs/tools.md", folder, monkeypatch))
    for finding in (
        "reverses in: crisis",
        "Selected: trend",
        "10.4505",
        "Naked",
        "Memory adds 0.625",
    ):
        assert finding in shown
    for finding in "A near copy of carry", "No leak found", "Balanced.", "Opened window w1":
        assert finding in shown
    assert (folder / "opened.csv").read_bytes() == (folder / "library.csv").read_bytes()


def test_every_function_in_its_table_can_be_imported():
    table = (ROOT / "docs/tools.md").read_text().split("\n\n")[2]
    names = re.findall(r"`(\w+\.[\w.]+)`", table)
    assert len(names) > 12
    for name in names:
        assert callable(resolve_name(f"arena.tools.{name}"))
