"""What all commands have in common, and the manual as a whole."""

import json
import os
import re
import subprocess
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from arena.cli.group import SECTIONS
from arena.cli.main import main
from arena.core.extras import require
from arena.core.times import instant
from arena.scoring.display import reason_lines, table_lines
from tests.cli.reference import PAGE, contexts, page
from tests.support import ARENA, ROOT, need, refusal

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_help_lists_each_command_once():
    assert sorted(" ".join(SECTIONS.values()).split()) == sorted(main.commands)


def test_each_command_takes_json_and_has_an_example_and_a_summary_that_fits():
    faults = []
    for context in contexts(main, "arena", None):
        command, path = context.command, context.command_path
        if context.parent and command.get_short_help_str(58).endswith("..."):
            faults.append(f"{path}: its summary is cut short")
        if isinstance(command, click.Group) and not command.invoke_without_command:
            continue
        if not any("--json" in parameter.opts for parameter in command.params):
            faults.append(f"{path}: no --json")
        if "Example" not in command.help:
            faults.append(f"{path}: no example")
    assert not faults


@pytest.mark.parametrize("line", ["commit league", "run --bogus", "book run", "log x --last 0"])
def test_a_usage_error_is_json_too(line):
    result = CliRunner().invoke(main, [*line.split(), "--json"])
    assert result.exit_code == 2 and json.loads(result.stdout)["error"] in result.stderr


@pytest.mark.parametrize(
    "line", ["init L --rules", "open L --briefing", "commit L a.py --name a --key", "sign b --key"]
)
def test_an_empty_value_is_not_taken_for_the_default(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert f"'{line.split()[-1]}': it is empty" in refusal(*line.split(), "")
    assert not any(tmp_path.iterdir())


def test_a_deadline_too_far_off_gets_one_line():
    with pytest.raises(ValueError, match=r"^expected a time between the years 1970 and 2999$"):
        instant("+99999w")


def test_a_missing_extra_names_its_packages():
    packages = " ".join(rf'"{name}>=[\d.]+"' for name in ("anyio", "mcp", "matplotlib"))
    with pytest.raises(ValueError, match=f"`pip install {packages}`$"):
        require("not_installed", "mcp,plot")


def test_a_board_folds_random_agents_but_never_a_certified_one():
    ranks = {"certified": 1, "best": None, "worse": None}
    rows = [{"name": name, "role": "luck", "rank": rank} for name, rank in ranks.items()]
    rows.append({"name": "ada", "role": "entrant", "rank": None})
    rows = [row | {"failed_gates": [], "reasons": ["Why."]} for row in rows]
    shown = "\n".join(line.text for line in (*table_lines(rows, []), *reason_lines(rows)))
    assert "certified" in shown and "best is the best of 2" in shown and "worse" not in shown
    assert shown.count("Why.") == 1 and "ada: Why." in shown


def test_the_reference_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page(), "run `make docs`"


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_each_link_leads_somewhere_and_the_readme_lists_each_page():
    broken = []
    for path in [*PAGES, ROOT / "CHANGELOG.md"]:
        for link in re.findall(r"\]\((?!http)([^)]+)\)", path.read_text(encoding="utf-8")):
            file, _, anchor = link.partition("#")
            target = path.parent / (file or path.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name} links to {link}")
    assert not broken
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in readme] == []


def test_bash_completes_a_command():
    script = """eval "$(arena completion bash)"
        COMP_WORDS=(arena adv); COMP_CWORD=1; _arena_completion arena; echo "${COMPREPLY[@]}" """
    path = f"{Path(ARENA).parent}{os.pathsep}{os.environ['PATH']}"
    words = subprocess.check_output([need("bash"), "-c", script], env=os.environ | {"PATH": path})
    assert words == b"advance\n"
