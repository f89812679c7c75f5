import time

import pytest

from arena.llm import client as client_module
from arena.llm.client import Client
from arena.llm.replies import Prompt
from tests.model_server import (
    DROP,
    ModelServer,
    Raw,
    anthropic_message,
    completion,
    failure,
    in_turn,
)

PROMPT = Prompt("Six times seven?", "Be brief.")


@pytest.fixture(autouse=True)
def quick_backoff(monkeypatch):
    monkeypatch.setattr(client_module, "FIRST_WAIT", 0.001)


def ask(*responses, prompt=PROMPT, **settings):
    with ModelServer(in_turn(*responses)) as server, Client(server.endpoint(**settings)) as client:
        return client.ask(prompt), server.requests


def test_an_answer_comes_with_its_tokens_and_an_unknown_cost():
    reply, (request,) = ask("42")
    assert (reply.status, reply.text, reply.attempts) == ("ok", "42", 1)
    assert (reply.usage.tokens, reply.usage.cost) == (110, None)
    assert request.path == "/v1/chat/completions"
    assert request.body == {
        "model": "scripted",
        "temperature": 0,
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Six times seven?"},
        ],
    }


def test_settings_shape_the_request():
    _, (request,) = ask(
        "42",
        temperature=None,
        max_tokens=7,
        max_tokens_field="max_completion_tokens",
        extra_body={"thinking": {"type": "enabled"}},
    )
    assert set(request.body) == {"model", "messages", "max_completion_tokens", "thinking"}
    assert "temperature" not in ask("42", temperature="omit")[1][0].body


def test_a_stated_cost_wins_over_the_price():
    price = {"input": 2, "output": 10}
    assert ask("42", price=price)[0].usage.cost == pytest.approx(0.0003)
    stated = completion("42", usage={"prompt_tokens": 1, "cost": 0.5})
    assert ask(stated, price=price)[0].usage.cost == 0.5


def test_thinking_that_only_the_total_counts_is_billed():
    usage = {"prompt_tokens": 20, "completion_tokens": 198, "total_tokens": 623}
    reply, _ = ask(completion("42", usage=usage), price={"input": 0, "output": 1e6})
    assert (reply.usage.reasoning_tokens, reply.usage.cost) == (405, 603)


@pytest.mark.parametrize(
    ("own_key", "upstream", "cost"), [(True, 2, 2.5), (False, 2, 0.5), (True, None, 3)]
)
def test_what_the_hosts_own_key_is_charged_behind_a_gateway_counts(own_key, upstream, cost):
    details = {"upstream_inference_cost": upstream}
    usage = {"prompt_tokens": 1, "cost": 0.5, "is_byok": own_key, "cost_details": details}
    reply, _ = ask(completion("42", usage=usage), price={"input": 3e6, "output": 0})
    assert reply.usage.cost == cost


def test_a_temperature_that_nobody_chose_is_dropped_once_a_model_refuses_it():
    def script(request):
        refusal = "Unsupported value: 'temperature' does not support 0 with this model."
        return failure(400, refusal) if "temperature" in request.body else "42"

    with ModelServer(script) as server, Client(server.endpoint()) as client:
        assert [client.ask(PROMPT).text for _ in range(2)] == ["42", "42"]
        assert len(server.requests) == 3
        assert Client(server.endpoint(temperature=0)).ask(PROMPT).outage


def test_anthropic_gets_its_own_format():
    reply, (request,) = ask("42", api="anthropic", prompt=PROMPT.followed_by("41", "Again."))
    assert (reply.text, reply.usage.tokens, request.path) == ("42", 110, "/v1/messages")
    assert request.body["system"] == "Be brief."
    assert [turn["role"] for turn in request.body["messages"]] == ["user", "assistant", "user"]
    assert "temperature" not in request.body
    assert "anthropic-version" in request.headers
    assert ask(anthropic_message("4", "max_tokens"), api="anthropic")[0].status == "truncated"
    assert ask(anthropic_message("", "refusal"), api="anthropic")[0].status == "refused"
    assert ask(failure(529), DROP, "42", api="anthropic")[0].text == "42"


@pytest.mark.parametrize(
    ("response", "status", "text"),
    [
        (completion(None, usage=None, reasoning_content="42"), "ok", ""),
        (completion("4", "length"), "truncated", "4"),
        (completion(None, "content_filter"), "refused", ""),
        (completion("4", "content_filter: RECITATION"), "refused", "4"),
        (Raw(body={"choices": [{"finish_reason": "content_filter: OTHER"}]}), "refused", ""),
        (Raw(body={"choices": [{"finish_reason": "length"}]}), "truncated", ""),
        (completion("4", "sensitive"), "refused", "4"),
        (completion(None, refusal="I will not."), "refused", "I will not."),
        (completion([{"type": "text", "text": "42"}]), "ok", "42"),
        (completion("\ud800 42"), "ok", "? 42"),
    ],
)
def test_how_an_answer_ended(response, status, text):
    reply, requests = ask(response)
    assert (reply.status, reply.text, len(requests)) == (status, text, 1)


@pytest.mark.parametrize(
    "fault",
    [
        *map(failure, (408, 409, 429, 500, 503)),
        DROP,
        Raw(body={"error": {"code": 502, "message": "upstream"}}),
        Raw(body={"error": "overloaded"}),
        Raw(body={"choices": []}),
        Raw(body=b"<html>"),
        completion("4", "error"),
        completion("4", "insufficient_system_resource"),
        completion("4", "network_error"),
    ],
)
def test_passing_faults_are_retried(fault):
    reply, _ = ask(fault, "42")
    assert (reply.text, reply.attempts) == ("42", 2)
    reply, requests = ask(fault)
    assert (reply.status, reply.rejected, len(requests)) == ("error", False, 3)


@pytest.mark.parametrize(
    ("fault", "rejected"),
    [
        (failure(400), False),
        (failure(400, "You have reached your specified API usage limits."), False),
        (failure(400, "Make sure your account is in good standing.", code="Arrearage"), False),
        (
            failure(400, "Unsupported parameter: 'max_tokens' is not supported with this model."),
            False,
        ),
        (Raw(400, [{"error": {"message": "User location is not supported."}}]), False),
        (failure(429, details={"error_code": "enforced_spend_limit_reached"}), False),
        (failure(400, "This model's maximum context length is 8192 tokens."), True),
        (failure(400, "prompt is too long: 210000 tokens > 200000 maximum"), True),
        (failure(400, "the request exceeds the available context size"), True),
        (Raw(400, [{"error": {"message": "The input token count (9) exceeds the maximum"}}]), True),
        (failure(400, code="data_inspection_failed"), True),
        (failure(400, "Model Not Exist"), True),
        (Raw(404, {"error": {"type": "not_found_error", "message": "model: claude-0"}}), True),
        (failure(404, "The model `gpt-0` does not exist"), True),
        (failure(413), True),
        (failure(400, "API key not valid."), False),
        (failure(403, "This model requires moderation, and your input was flagged"), True),
        (failure(401), False),
        (failure(402), False),
        (failure(403), False),
        (failure(404), False),
        (failure(404, "no such model"), True),
        (failure(429, code="insufficient_quota"), False),
        (Raw(body={"error": {"code": 402, "message": "no credit"}}), False),
    ],
)
def test_lasting_faults_are_not(fault, rejected):
    reply, requests = ask(fault, "42")
    assert (reply.status, reply.rejected, len(requests)) == ("error", rejected, 1)


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_silent_model_times_out_and_a_server_that_is_down_is_an_outage(api):
    with ModelServer(lambda request: time.sleep(0.5) or "late") as server:
        endpoint = server.endpoint(api=api, timeout=0.05, max_retries=0)
        reply = Client(endpoint).ask(PROMPT)
    assert "no answer within 0.05 s" in reply.error
    assert (reply.timed_out, reply.outage) == (True, False)
    assert Client(endpoint).ask(PROMPT).outage


def test_a_retried_attempt_keeps_its_tokens():
    assert ask(completion("4", "error"), "42")[0].usage.tokens == 220


def test_retry_after_is_obeyed(monkeypatch):
    waits = []
    monkeypatch.setattr("arena.core.http.sleep", waits.append)
    ask(failure(429, headers={"Retry-After": "7"}), "42")
    assert waits == [7]


def test_a_provider_that_asks_for_a_long_wait_is_not_asked_again():
    reply, _ = ask(failure(429, headers={"Retry-After": "9999"}), "42")
    assert (reply.status, reply.attempts) == ("error", 1)


def test_a_closed_client_spends_no_more():
    with ModelServer(in_turn("42")) as server, Client(server.endpoint()) as client:
        client.ask(PROMPT)
    with pytest.raises(OSError, match="stopped"):
        client.ask(PROMPT)


def test_a_client_gives_up_on_a_provider_that_only_fails():
    with ModelServer(in_turn(failure(401, "bad key"))) as server:
        client = Client(server.endpoint())
        replies = [client.ask(PROMPT) for _ in range(30)]
    assert len(server.requests) == 10
    assert all("401: bad key" in reply.error for reply in replies)
