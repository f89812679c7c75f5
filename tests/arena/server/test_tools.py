import subprocess
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

import httpx
import jsonschema
import pytest

from arena.server import tools
from arena.server.app import create_app
from tests.arena.server.served import in_a_thread
from tests.arena.tools.files import document, noise, table
from tests.support import ROOT, arena_json, need

OPTION = {"spot": 100, "strike": 90, "years": 1, "rate": 0.05, "volatility": 0.2, "kind": "put"}
LEG = {"strike": 100, "t_years": 0.5, "is_call": True, "qty": -1}
BOOK = {"spot": 100, "rate": 0.05, "vol": 0.2, "legs": [LEG]}


@pytest.fixture
def api(host):
    with (
        in_a_thread(create_app(host.folder)) as url,
        httpx.Client(base_url=f"{url}/api", timeout=60) as client,
    ):
        yield client


def entry(name, *runs, **more):
    return {"agent_id": name, "runs": [{"returns": list(run)} for run in runs], **more}


def test_each_route_answers_as_its_command_does_and_as_its_schema_says(api, tmp_path):
    described = api.get("openapi.json").json()

    def post(route, body):
        answer, stated = api.post(route, json=body).json(), described["paths"][f"/api/{route}"]
        sides = stated["post"]["requestBody"], stated["post"]["responses"]["200"]
        for value, side in zip((body, answer), sides, strict=True):
            schema = side["content"]["application/json"]["schema"]
            jsonschema.validate(value, {**schema, "components": described["components"]})
        return answer

    a, b = noise(1, 300, 0.002).tolist(), noise(2, 300).tolist()
    checked = post("check", {"returns": {"a": a, "b": b}, "trials": 9, "periods_per_year": 52})
    file = table(tmp_path / "two.csv", a=a, b=b)
    expected = arena_json("check", file, "--trials", 9, "--periods-per-year", 52)
    assert (checked["results"], checked["sweep"]) == (expected["results"], expected["sweep"])
    field = [entry("a", a, in_sample_trials=40), entry("b", b), entry("idle", [])]
    assert post("score", {"submissions": field, "max_drawdown": 0.05}) == arena_json(
        "score", document(tmp_path / "field.json", field), "--max-drawdown", "5%"
    )
    assert post("greeks", OPTION) == arena_json("greeks", *OPTION.values())
    assert post("greeks/book", BOOK) == arena_json("greeks", "--book", document(file, BOOK))


def test_bad_and_oversized_requests_are_refused_by_their_cause(api):
    few = [0.01, -0.02, 0.03]
    for route, body, cause in [
        ("check", {"returns": few}, "give `trials`"),
        ("check", {"returns": [], "trials": 1}, "returns"),
        ("check", {"returns": {"a": [0.1, None]}, "trials": 1}, "a.1: Input should be a valid num"),
        ("check", {"returns": few, "trials": 1, "benchmark": few[:2]}, "the benchmark has 2"),
        ("check", {"returns": [0.0] * 100_001, "trials": 1}, "100,000 values"),
        ("check", {"returns": dict.fromkeys(range(201), few), "trials": 1}, "200 series"),
        ("score", {"submissions": [entry("a", few, in_sample_trails=9)]}, "did you mean"),
        ("score", {"submissions": [entry("a", few, candidates=[few] * 200)]}, "200 series"),
        ("score", {"submissions": [entry("a", few, x=[{"k": 0}] * 10_000)]}, "10,000 keys"),
        ("score", {"submissions": [entry("a", few)], "resamples": 20_000}, "unknown key"),
        ("score", {"submissions": [entry("a", few * 400, *[few] * 99)]}, "the longest"),
        ("greeks", {**OPTION, "volatility": -0.2}, "volatility cannot be negative"),
        ("greeks/book", {**BOOK, "legs": [LEG] * 2_500}, "10,000 keys"),
    ]:
        response = api.post(route, json=body)
        assert response.status_code in (400, 422) and cause in response.json()["error"], cause
    headers = {"content-type": "application/json"}
    nan = api.post("check", content='{"returns": [0.1, NaN], "trials": 1}', headers=headers)
    assert "finite" in nan.json()["error"]


def test_a_full_queue_refuses_more_and_holds_up_no_other_route(api, monkeypatch):
    finish = Event()
    monkeypatch.setattr(tools, "value_option", lambda *_: finish.wait(60))
    with ThreadPoolExecutor(9) as pool:
        sent = [pool.submit(api.post, "greeks", json=OPTION) for _ in range(9)]
        assert next(as_completed(sent)).result().status_code == 429
        assert api.get("status").json()["events"] == 1
        finish.set()
    assert sorted(each.result().status_code for each in sent) == [200] * 8 + [429]


def test_the_node_example(api):
    command = [
        need("node"),
        ROOT / "docs/examples/tools.mjs",
        f"http://{api.base_url.netloc.decode()}",
    ]
    check, skilled, lucky, greeks = subprocess.check_output(command, text=True).splitlines()
    assert check.startswith("check: pass")
    assert skilled == "score: skilled ranks 1"
    assert lucky.startswith("score: lucky fails deflation")
    assert greeks == "greeks: price 10.4506, delta 0.6368"
