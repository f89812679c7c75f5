"""What many tests share."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from arena.cli.main import main

ROOT = Path(__file__).parent.parent
ARENA = str(Path(sys.executable).with_name("arena"))


def arena(*arguments, exit_code=0, input=None):
    """Run a command in this process, and check its exit code."""
    result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def arena_json(*arguments, **options):
    return json.loads(arena(*arguments, "--json", **options).stdout)


def refusal(*arguments):
    """Return the message of a command that must be refused."""
    return arena(*arguments, exit_code=2).stderr


def need(program):
    """Return a system program's path. Without it a test skips, except in CI."""
    path = shutil.which(program)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def run_page(page, folder, monkeypatch, section=None):
    """Follow a page of the docs, or one section, in `folder`, and return each command's output.

    A block fenced as `LANGUAGE title="NAME"` is saved as that file, a `python` block is run, and
    so is each `$ ` line of a `console` block. Other blocks, such as `sh`, are only for reading.
    """
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", f"{Path(ARENA).parent}{os.pathsep}{os.environ['PATH']}")
    text = page.read_text()
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    blocks = re.findall(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```', text, re.M | re.S)
    outputs, names = [], {}
    for language, title, body in blocks:
        if title:
            (folder / title).parent.mkdir(parents=True, exist_ok=True)
            (folder / title).write_text(body)
        elif language == "python":
            exec(body, names)
        elif language == "console":
            lines = re.findall(r"^\$ (.*)", body.replace("\\\n", ""), re.M)
            outputs += [_run_line(line) for line in lines]
    return outputs


def _run_line(line):
    words = shlex.split(line, comments=True)
    exit_code = int(match[1]) if (match := re.search(r"# exits (\d)", line)) else 0
    if words[0] == "arena" and not {"|", ">", "<", "&&"} & set(words):
        return arena(*words[1:], exit_code=exit_code).output
    done = subprocess.run(line, shell=True, capture_output=True, text=True, timeout=120)
    assert done.returncode == exit_code, f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout
