"""`arena exam`, against a scripted server."""

import json
import re
import subprocess
import threading
from pathlib import Path
from unittest.mock import patch

import pytest

from arena.tracks.exam.case_files import write_cases
from arena.tracks.exam.cases import Case
from arena.tracks.exam.marking import SCORERS
from tests.arena.tracks.exam.papers import paper, pupils
from tests.browser import browse, overflows
from tests.model_server import DROP, ModelServer, Raw, completion, failure
from tests.support import ARENA, ROOT, arena, arena_json, refusal, run_page

RUN = ("exam", "run", "--config", "exam.yaml", "--cases", "cases.yaml")
RESUME = ("--resume", "general_run1")


def write_exam(server, count=8, provider=None, model=None, offset=0):
    """Each case asks for its own number, so that a model which echoes is right."""
    cases = [
        Case(id=f"q{n}", prompt=str(n), expected=n + offset, scoring_method="numeric_tolerance")
        for n in range(100, 100 + count)
    ]
    write_cases(Path("cases.yaml"), cases)
    config = {
        "provider": {"base_url": server.url, "max_retries": 0, **(provider or {})},
        "models": [{"id": "vendor/echo", **(model or {})}],
    }
    Path("exam.yaml").write_text(json.dumps(config))


@pytest.fixture
def server(monkeypatch):
    with ModelServer(lambda request: request.prompt) as server:
        monkeypatch.setenv("LOCAL_BASE_URL", server.url)
        write_exam(server)
        yield server


def test_every_call_is_scored_and_saved(server):
    write_exam(server, model={"label": "echo", "price": {"input": 10, "output": 0}})
    summary = arena_json(*RUN, "--rounds", 2)
    assert [(c["model"], c["case"], c["round"], c["score"]) for c in summary["calls"]] == [
        ("echo", f"q{n}", round_, 1) for round_ in (1, 2) for n in range(100, 108)
    ]
    row = summary["rows"][0]
    assert (row["name"], row["rank"], row["tokens"], row["cost"]) == ("echo", 1, 1760, 0.016)
    assert json.loads(Path("results/general_run1/summary.json").read_text()) == summary
    call = json.loads(Path("results/general_run1/general/echo/q100/round_2.json").read_text())
    assert (call["prompt"], call["response"], call["expected"], call["score"]) == (
        "100",
        "100",
        100,
        1,
    )
    assert arena_json(*RUN)["run_id"] == "general_run2"


def test_errors_are_left_out_and_retried_on_resume(server):
    faults = {
        "100": failure(500),
        "101": failure(401),
        "102": DROP,
        "103": Raw(body={"error": {"message": "overloaded"}}),
        "104": completion("104", "length"),
        "105": completion(None),
    }
    server.script = lambda request: faults.get(request.prompt, request.prompt)
    assert "exam run --resume" in arena(*RUN).stdout
    summary = arena_json("exam", "rescore", "general_run1")
    assert [call["score"] for call in summary["calls"]] == [None] * 4 + [0, 0, 1, 1]
    row = summary["rows"][0]
    assert (row["score"], row["coverage"], row["truncated"]) == (0.5, 0.5, 1)
    assert len(arena_json("exam", "run", *RESUME, "--dry-run")["calls"]) == 4
    faults.clear()
    summary = arena_json("exam", "run", *RESUME)
    assert [call["score"] for call in summary["calls"]] == [1] * 4 + [0, 0, 1, 1]
    assert len(server.requests) == 12


def test_a_killed_run_resumes_with_no_finished_call_repeated(server):
    write_exam(server, count=20)
    stuck, released = threading.Semaphore(0), threading.Event()

    def stall_halfway(request):
        if int(request.prompt) >= 110 and not released.is_set():
            stuck.release()
            released.wait(60)
        return request.prompt

    server.script = stall_halfway
    with subprocess.Popen([ARENA, *RUN, "--concurrency", "2"]) as process:
        both_wait = stuck.acquire(timeout=60) and stuck.acquire(timeout=60)
        process.kill()
    released.set()
    assert both_wait
    server.requests.clear()
    assert [call["score"] for call in arena_json(*RUN, *RESUME)["calls"]] == [1] * 20
    assert sorted(int(request.prompt) for request in server.requests) == list(range(110, 120))


def test_a_run_resumes_only_as_it_was_but_may_gain_rounds(server):
    arena(*RUN, "--rounds", 2)
    assert "the rounds differ" in refusal(*RUN, *RESUME, "--rounds", 1)
    write_exam(server, provider={"temperature": 1})
    assert "their settings differ" in refusal(*RUN, *RESUME)
    write_exam(server, offset=1)
    assert "the cases differ" in refusal(*RUN, *RESUME)
    write_exam(server, provider={"timeout": 5})
    assert len(arena_json(*RUN, *RESUME, "--rounds", 3)["calls"]) == len(server.requests) == 24
    assert "choose from general_run1" in refusal(*RUN, "--resume", "other")


def test_generated_questions_are_new_in_each_run_and_kept_on_resume(server):
    command = ("exam", "run", "--models", "local/echo", "--dimensions", "t1", "--segments", 1)
    first, second = arena_json(*command), arena_json(*command)
    assert len({request.prompt for request in server.requests}) == 12
    assert first["origin"] != second["origin"]
    assert arena_json(*command, "--resume", first["run_id"]) == first
    assert len(server.requests) == 12


def test_rescoring_with_corrected_keys_makes_no_call(server):
    write_exam(server, offset=5, model={"label": "echo"})
    assert arena_json(*RUN)["rows"][0]["score"] == 0
    write_exam(server)
    for options in (("--cases", "cases.yaml"), ()):
        assert arena_json("exam", "rescore", "general_run1", *options)["rows"][0]["score"] == 1
    call = json.loads(Path("results/general_run1/general/echo/q100/round_1.json").read_text())
    assert (call["score"], len(server.requests)) == (1, 8)
    Path("cases.yaml").write_text(Path("cases.yaml").read_text().replace("'100'", "other"))
    assert "another prompt" in refusal("exam", "rescore", "general_run1", "--cases", "cases.yaml")


def test_rescoring_leaves_no_earlier_score_in_any_file(server):
    arena(*RUN)
    call = next(Path("results/general_run1/general").glob("*/q100/round_1.json"))
    call.write_text(json.dumps(json.loads(call.read_text()) | {"score": 0.25}))  # an older scorer's
    arena("exam", "rescore", "general_run1")
    assert json.loads(call.read_text())["score"] == 1


def test_wrong_answers_are_listed_beside_their_keys(server):
    server.script = lambda request: "<b>7</b>" if request.prompt == "103" else request.prompt
    arena(*RUN)
    page = Path("results/general_run1/report.html").read_text()
    listed = page[page.index("Wrong answers") : page.index("Questions: general")]
    cells = re.findall(r"<td[^>]*>(.*?)</td>", listed)
    assert cells == ['<a href="#question-4">q103</a>', "0.00", "&lt;b&gt;7&lt;/b&gt;", "103"]
    assert 'id="question-4"' in page


def test_a_dry_run_needs_no_key_and_a_real_one_names_it(server):
    write_exam(server, provider={"api_key_env": "MY_KEY"})
    assert "8 calls would send" in arena(*RUN, "--dry-run").stdout
    assert "set MY_KEY" in refusal(*RUN)
    assert not server.requests
    assert not Path("results").exists()


def test_the_cap_stops_a_run_that_a_higher_one_finishes(server):
    write_exam(server, model={"price": {"input": 1000, "output": 0}})
    assert "spending cap of $0.35" in arena(*RUN, "--max-cost", 0.35).stdout
    assert len(server.requests) == 3
    assert arena_json("exam", "run", *RESUME, "--max-cost", 1)["rows"][0]["coverage"] == 1


def test_a_price_given_on_resume_covers_the_calls_already_made(server):
    assert "give the model's `price`" in arena(*RUN, "--max-cost", 1).stdout
    write_exam(server, model={"price": {"input": 1000, "output": 0}})
    for command in ((*RUN, *RESUME), ("exam", "rescore", "general_run1")):
        assert arena_json(*command)["rows"][0]["cost"] == 0.8


def test_no_key_reaches_a_file_or_the_terminal(server):
    Path(".env").write_text("MY_KEY=sk-0123456789\n")
    write_exam(server, provider={"api_key_env": "MY_KEY"})
    server.script = lambda request: failure(401, request.headers["authorization"])
    written = arena(*RUN, "--verbose").output
    written += "".join(file.read_text() for file in Path("results").rglob("*.*"))
    assert "Bearer [key]" in written
    assert "sk-0123456789" not in written


def test_names_cannot_leave_the_runs_folder(server):
    case = Case(id="../../x", dimension="..", prompt="1", expected=1, scoring_method="binary")
    write_cases(Path("cases.yaml"), [case, case.model_copy(update={"id": "../../X"})])
    folder = Path(arena_json(*RUN)["folder"])
    assert (
        len(list(folder.glob("*/*/*/round_1.json"))) == len(list(Path().rglob("round_1.json"))) == 2
    )


def test_the_report_shows_answers_as_text(server):
    cases, markup = paper("stocks")[::3], "<img src=x onerror=alert(1)>"
    write_cases(Path("cases.yaml"), cases)
    knowing = pupils(cases)
    server.script = lambda request: markup if request.model == "rude" else knowing(request)
    summary = arena_json(*RUN, "--models", "knows-100,knows-70", "--models", "rude")
    with browse(width=375) as page:
        page.goto((Path(summary["folder"]).resolve() / "report.html").as_uri())
        assert "knows-100" in page.inner_text("table.board tbody")
        page.locator("summary").get_by_text(cases[0].id, exact=True).click()
        assert markup in page.inner_text("details[open]")
        assert cases[0].prompt in page.inner_text("details[open]")
        assert not overflows(page)


@pytest.mark.parametrize("page", ["exam.md", "models.md"])
def test_the_manual(page, server, tmp_path, monkeypatch):
    server.script = lambda request: '{"weights": {"AAPL": 0.5}}'
    with patch.dict(SCORERS):
        outputs = run_page(ROOT / "docs" / page, tmp_path, monkeypatch)
    assert server.requests
    assert not any("Failed calls" in output for output in outputs)
