"""The two wire formats: OpenAI's chat completions and Anthropic's messages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from arena.core.models import Json
from arena.llm.endpoints import Endpoint
from arena.llm.providers import Api
from arena.llm.replies import Prompt, Status, Usage

ANTHROPIC_MAX_TOKENS = 8192  # that API has no default

_ENDINGS: dict[str, Status] = {
    **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded"), "truncated"),
    **dict.fromkeys(("content_filter", "function_call_filter", "refusal", "sensitive"), "refused"),
    # From OpenRouter, DeepSeek (two) and GLM. What came before is no answer.
    **dict.fromkeys(("error", "insufficient_system_resource", "aborted", "network_error"), "error"),
}


class BrokenOffError(Exception):
    """The provider, and not the model, ended an answer."""


@dataclass(frozen=True)
class Dialect:
    sdk_class: str
    path: str
    key_header: tuple[str, str]  # its name, and what precedes the key
    request: Callable[[Endpoint, Prompt], Json]
    answer: Callable[[Json], tuple[Status, str]]
    usage: Callable[[Json], Usage]


def request_body(endpoint: Endpoint, prompt: Prompt) -> Json:
    """Return all that is sent for a prompt, apart from the key."""
    body = DIALECTS[endpoint.provider.api].request(endpoint, prompt)
    stated = {key: value for key, value in body.items() if value is not None}
    return stated | (endpoint.generation.extra_body or {})


def billed(endpoint: Endpoint, body: Json) -> Usage:
    """Return what a response says that it used."""
    return DIALECTS[endpoint.provider.api].usage(body.get("usage") or {}).priced(endpoint.price)


def _chat_request(endpoint: Endpoint, prompt: Prompt) -> Json:
    settings = endpoint.generation
    limit: str = settings.max_tokens_field
    if limit == "auto":  # OpenAI's reasoning models refuse the old name, and gateways the new
        at_openai = endpoint.provider.host.endswith("api.openai.com")
        limit = "max_completion_tokens" if at_openai else "max_tokens"
    system = [{"role": "system", "content": prompt.system}] if prompt.system else []
    return {
        "model": endpoint.model,
        "messages": system + prompt.turns(),
        "temperature": settings.temperature_or(0.0),
        limit: settings.max_tokens,
    }


def _chat_answer(body: Json) -> tuple[Status, str]:
    choice = body["choices"][0]
    reason = choice.get("finish_reason") or ""
    status = _ENDINGS.get(reason.partition(":")[0], "ok")  # Gemini adds `: PROHIBITED_CONTENT`
    if status == "error":
        raise BrokenOffError(f"the answer broke off: {choice.get('error') or reason}")
    message = choice["message"] if status == "ok" else choice.get("message") or {}
    text = _text(message.get("content") or "")
    if message.get("refusal"):
        return "refused", text or _text(message["refusal"])
    return status, text


def _chat_usage(usage: Json) -> Usage:
    given, written = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    # Gemini bills its thinking as output, and counts it only in the total.
    unlisted = max(0, (usage.get("total_tokens") or 0) - given - written)
    listed = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    # With the host's own key at OpenRouter, `cost` is only its fee.
    charges = [usage.get("cost")]
    if usage.get("is_byok"):
        charges.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    stated = [charge for charge in charges if isinstance(charge, int | float)]
    return Usage(
        input_tokens=given,
        output_tokens=written + unlisted,
        reasoning_tokens=listed or unlisted,
        cost=sum(stated) if stated == charges else None,
    )


def _messages_request(endpoint: Endpoint, prompt: Prompt) -> Json:
    settings = endpoint.generation
    return {
        "model": endpoint.model,
        "system": prompt.system or None,
        "messages": prompt.turns(),
        "temperature": settings.temperature_or(None),
        "max_tokens": settings.max_tokens or ANTHROPIC_MAX_TOKENS,
    }


def _messages_answer(body: Json) -> tuple[Status, str]:
    return _ENDINGS.get(body.get("stop_reason", ""), "ok"), _text(body["content"])


def _messages_usage(usage: Json) -> Usage:
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return Usage(
        input_tokens=sum(usage.get(key) or 0 for key in inputs),
        output_tokens=usage.get("output_tokens") or 0,
        cost=None,
    )


def _text(content: Any) -> str:
    """Return a message's text. Blocks of reasoning are no part of the answer."""
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content if block["type"] == "text")


DIALECTS: dict[Api, Dialect] = {
    "openai": Dialect(
        "OpenAI",
        "/chat/completions",
        ("Authorization", "Bearer "),
        _chat_request,
        _chat_answer,
        _chat_usage,
    ),
    "anthropic": Dialect(
        "Anthropic",
        "/v1/messages",
        ("X-Api-Key", ""),
        _messages_request,
        _messages_answer,
        _messages_usage,
    ),
}
