"""A key goes to its own provider's address, and nowhere else."""

from pathlib import Path

import pytest

from arena.llm.access import Access
from arena.llm.calls import Call, answer
from arena.llm.client import Client
from arena.llm.endpoints import Endpoint
from arena.llm.providers import SHIPPED, Provider
from arena.llm.replies import Prompt
from tests.model_server import ModelServer, Raw, failure, in_turn

KEY = "sk-test-0123456789"
APIS = pytest.mark.parametrize("api", ["openai", "anthropic"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_shipped_provider_reads_its_variables_from_dot_env(monkeypatch, encoding):
    with ModelServer(in_turn("42")) as server:
        Path(".env").write_text(
            f"KIMI_MODEL=k2\nKIMI_API_KEY=stale\nKIMI_BASE_URL={server.url}\nKIMI_MAX_TOKENS=9\n",
            encoding,
            newline="\r\n",
        )
        monkeypatch.setenv("KIMI_API_KEY", KEY)
        assert Client(Endpoint.named("kimi")).ask(Prompt("?")).text == "42"
    (request,) = server.requests
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert (request.model, request.body["max_tokens"]) == ("k2", 9)


def test_every_shipped_provider_but_the_gateway_has_an_address():
    assert all(Provider.named(name).host for name in SHIPPED.keys() - {"proxy"})
    with pytest.raises(ValueError, match="set PROXY_BASE_URL"):
        Provider.named("proxy")
    with pytest.raises(ValueError, match="did you mean 'openai'"):
        Provider.named("opnai")


def test_a_missing_or_mangled_key_is_named_and_not_shown(monkeypatch):
    with pytest.raises(ValueError, match="set OPENAI_API_KEY in the environment"):
        Provider.named("openai").key()
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nx")
    with pytest.raises(ValueError, match="OPENAI_API_KEY holds") as caught:
        Provider.named("openai").key()
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    "values",
    [
        {"base_url": "http://127.0.0.1/v1", "api_key_env": KEY},
        {"base_url": f"http://me:{KEY}@127.0.0.1/v1"},
        {"base_url": f"http://127.0.0.1/v1?key={KEY}"},
    ],
)
def test_a_key_written_into_a_file_is_refused_and_not_shown(values):
    with pytest.raises(ValueError, match="api_key_env") as caught:
        Provider.parse(values, "config")
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("slash", ["\\/", "\\u002f", "%2F", "&#47;", "&#x2F;"])
def test_a_key_that_is_echoed_with_escapes_is_not_shown(slash, monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret/12345")
    with ModelServer(in_turn(Raw(401, f"bad key secret{slash}12345".encode()))) as server:
        reply = Client(server.endpoint(api_key_env="MY_KEY")).ask(Prompt("?"))
    assert reply.error.endswith("bad key [key]")


def test_a_key_that_could_be_a_variables_name_is_refused_too():
    key = "gsk_" + "aB3" * 10
    with pytest.raises(ValueError, match="and not a key") as caught:
        Provider.parse({"base_url": "http://127.0.0.1/v1", "api_key_env": key}, "config")
    assert key not in str(caught.value)


def test_a_vendors_key_stays_home_in_any_letter_case(monkeypatch):
    monkeypatch.setenv("openai_api_key", KEY)
    with pytest.raises(ValueError, match="not known to be the key"):
        Provider(base_url="https://lab.example/v1", api_key_env="openai_api_key").key()


def test_only_the_environment_can_move_a_vendors_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    elsewhere = Provider(base_url="https://gateway.invalid/v1", api_key_env="OPENAI_API_KEY")
    with pytest.raises(ValueError, match="not known to be the key"):
        elsewhere.key()
    monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.base_url)
    assert elsewhere.key() == KEY


def test_a_leagues_rules_alone_cannot_send_any_variable_away(monkeypatch):
    monkeypatch.setenv("CLOUD_SECRET", KEY)
    gateway = {"base_url": "https://gateway.invalid/v1", "api_key_env": "CLOUD_SECRET"}
    rules = Access(gateways={"theirs": gateway})
    with pytest.raises(OSError, match="set CLOUD_SECRET_BASE_URL"):
        rules.client("theirs/model")
    monkeypatch.setenv("CLOUD_SECRET_BASE_URL", gateway["base_url"])
    assert rules.client("theirs/model").endpoint.provider.host == "gateway.invalid"


@APIS
def test_the_sdks_own_variables_reach_no_other_server(api, monkeypatch):
    with ModelServer(in_turn("42")) as server, ModelServer(in_turn("no")) as other:
        for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{api.upper()}_{name}", KEY)
        monkeypatch.setenv(f"{api.upper()}_CUSTOM_HEADERS", f"X-Secret: {KEY}")
        for name in (f"{api.upper()}_BASE_URL", "http_proxy"):
            monkeypatch.setenv(name, other.root)
        assert Client(server.endpoint(api=api)).ask(Prompt("?")).text == "42"
    assert KEY not in str(server.requests)
    assert not {"authorization", "x-api-key"} & set(server.requests[0].headers)
    assert not other.requests


@APIS
def test_a_redirect_is_not_followed(api, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with ModelServer(in_turn("no")) as other:
        moved = Raw(307, {}, {"location": f"{other.url}/chat/completions"})
        with ModelServer(in_turn(moved)) as server:
            reply = Client(server.endpoint(api=api, api_key_env="MY_KEY")).ask(Prompt("?"))
    assert "redirect" in reply.error
    assert KEY in str(server.requests)
    assert not other.requests


@pytest.mark.parametrize("response", [failure(401, f"{'x' * 290} {KEY}"), f"I got {KEY}"])
def test_an_echoed_key_is_not_saved(response, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_KEY", KEY)
    with ModelServer(in_turn(response)) as server:
        answer(Call(Client(server.endpoint(api_key_env="MY_KEY")), Prompt("?"), tmp_path / "call"))
    assert "[key]" in (saved := (tmp_path / "call").read_text())
    assert KEY[:7] not in saved
