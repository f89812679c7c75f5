"""A model that `arena research` drives itself."""

import json

import pytest

from tests.model_server import ModelServer, failure, in_turn, no_real_providers  # noqa: F401
from tests.support import arena, arena_json, need, refusal

START = ("research", "start", "ada", "llm:local/m", "--task", "steady", "--ticks", 200)
SERVE = ("research", "serve", "ada", "llm:local/m")
LOOK = 'First the files. {"tool": "list_files"}'


def submit(request):
    result = json.loads(request.prompt.partition("\n")[0])
    arguments = {"path": "task/template.py", "confirm": result.get("confirm")}
    return json.dumps({"tool": "submit", "arguments": arguments})


@pytest.fixture
def server(monkeypatch):
    need("bwrap")
    with ModelServer(in_turn(LOOK)) as server:
        monkeypatch.setenv("LOCAL_BASE_URL", server.url)
        yield server


def test_it_goes_on_after_an_outage_and_is_scored(server):
    server.script = in_turn("Hello.", LOOK, failure(400, "You have reached your API limits."))
    assert "reached your API limits" in refusal(*START)
    assert "names no tool" in server.requests[1].prompt
    assert "task/template.py" in server.requests[2].prompt
    server.script = submit
    done = arena_json(*SERVE)
    assert (done["stage"], done["model"]["calls"], done["model"]["tokens"]) == ("submitted", 4, 440)
    assert done["score"] > 0
    assert len(done["outages"]) == 1
    assert len(server.requests[3].body["messages"]) == 6


def test_calls_and_cost_are_limited_over_all_runs_and_old_turns_make_room(server):
    too_long = failure(400, "the request exceeds the available context size")
    server.script = lambda request: too_long if len(request.body["messages"]) > 6 else LOOK
    assert "it has made its 5 calls" in arena(*START, "--max-calls", 5).output
    assert "left out" in server.requests[-1].body["messages"][1]["content"]
    done = arena_json(*SERVE, "--max-cost", 7.5, "--price", 10_000, 0)["model"]
    assert (done["calls"], "spending cap" in done["stopped"]) == (7, True)


def test_a_missing_key_is_refused_before_an_episode_is_made():
    assert "OPENAI_API_KEY" in refusal(*START[:3], "llm:openai/m", *START[4:])
    assert "has no episode" in refusal("research", "status", "ada")
