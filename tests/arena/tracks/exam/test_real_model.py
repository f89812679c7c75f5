"""SmolLM2-135M-Instruct takes the exam. It is too small to do well, but its answers are real."""

import pytest

from tests.arena.tracks.exam.test_league import open_league, rows
from tests.real_model import real_model
from tests.support import arena, arena_json

RULES = """\
track = "exam"
dimensions = ["t1", "t5"]
segments = 1
concurrency = 1

[llm]
providers = ["local"]
max_tokens = 40
timeout = 600
"""


@pytest.mark.model
def test_a_real_model_takes_the_exam_in_a_league_that_verifies(monkeypatch):
    open_league(RULES, smol="llm:local/smollm2")
    with real_model(context=2048) as address:
        monkeypatch.setenv("LOCAL_BASE_URL", address)
        arena("advance", "league")
    report = arena_json("verify", "league")
    assert (report["ok"], report["replayed"]) == (True, 2)
    row = rows()["smol"]
    # The three tables of t5 are too long for the context, and the server says so.
    assert (row["calls"], row["refused"], row["failures"]) == (9, 3, [])
    assert row["tokens"] > 3000
    answers = arena_json("sql", "league", "SELECT response FROM decisions WHERE name = 'smol'")
    assert sum(bool(each["response"]) for each in answers) == 6
