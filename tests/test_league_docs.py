import re

import pytest

from tests.support import ROOT, need, run_page


@pytest.mark.parametrize("page", ["../README.md", "first-season.md", "hosting.md", "sql.md"])
def test_the_commands_of_a_page_work(page, tmp_path, monkeypatch):
    need("bwrap")
    outputs = run_page(ROOT / "docs" / page, tmp_path, monkeypatch)
    assert len(outputs) >= 5 and all(outputs)


def test_each_test_that_the_page_on_trust_names_exists():
    sources = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "trust.md").read_text())
    assert named and [name for name in named if f"def {name}(" not in sources] == []
