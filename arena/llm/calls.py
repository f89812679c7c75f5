"""Calls that are saved as they end, so that a run can resume without repeating one."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from blake3 import blake3
from pydantic import Field

from arena.core.models import Json
from arena.ledger.files import write_file
from arena.llm.client import Client
from arena.llm.dialects import request_body
from arena.llm.endpoints import Price
from arena.llm.replies import Prompt, Reply, Usage
from arena.llm.runner import run_all


@dataclass(frozen=True)
class Call:
    client: Client
    prompt: Prompt
    path: Path | None = None  # the JSON file that keeps it
    notes: Callable[[Reply], Json] | None = None  # what else that file should say, such as a score

    @classmethod
    def kept_in(cls, folder: Path | None, client: Client, prompt: Prompt, label: str) -> Self:
        """Return a call whose file is named by its request, so that a changed one is asked anew."""
        call = cls(client, prompt)
        return (
            replace(call, path=folder / f"{label}-{_request_digest(call)}.json") if folder else call
        )


def answer(call: Call) -> Reply:
    """Return the saved reply. If there is none, or it is an error, ask the model and save that.

    Raises:
        ValueError: If the file holds the answer to a different request.
    """
    return _finish(call, _resume(call))


def answer_all(
    calls: Sequence[Call], concurrency: int, on_end: Callable[[int, Reply], None] | None = None
) -> list[Reply]:
    """Answer calls under one concurrency limit. `on_end` gets each one's index and reply."""
    # All saved calls are read first, so that the spending cap knows of them.
    return run_all([partial(_finish, call, _resume(call)) for call in calls], concurrency, on_end)


class SavedReply(Reply, frozen=True):
    """The part of a call's file that is read back."""

    text: str = Field(alias="response")
    request: str  # a digest of all that was sent


def read_saved(path: str | Path, price: Price | None = None) -> SavedReply:
    """Return a saved reply. `price` may have been given only after the call was made."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much as the read)
        content = file.read()
    try:
        reply = SavedReply.model_validate_json(content)
    except ValueError:
        raise ValueError(f"{path} is not a saved call: delete it to ask again") from None
    usage = reply.usage.priced(price)
    return reply if usage is reply.usage else reply.model_copy(update={"usage": usage})


def _resume(call: Call) -> Reply | None:
    if call.path is None or not call.path.exists():
        return None
    reply = read_saved(call.path, call.client.endpoint.price)
    if reply.status != "error" and reply.request != _request_digest(call):
        raise ValueError(
            f"{call.path} answers another prompt or other settings: start a new run instead"
        )
    if call.client.budget:
        call.client.budget.charge(reply.usage)
    return reply


def _finish(call: Call, earlier: Reply | None) -> Reply:
    if earlier and earlier.status != "error":
        return earlier
    reply = call.client.ask(call.prompt)
    if earlier:
        reply = reply.model_copy(update={"usage": Usage.total([earlier.usage, reply.usage])})
    if call.path:
        record = {
            **(call.notes(reply) if call.notes else {}),
            "system_prompt": call.prompt.system,
            "prompt": call.prompt.user,
            "response": reply.text,
            **reply.model_dump(exclude={"text"}),
            "request": _request_digest(call),
        }
        call.path.parent.mkdir(parents=True, exist_ok=True)  # unsynced: a third of the disk waits
        write_file(call.path, json.dumps(record).encode())
    return reply


def _request_digest(call: Call) -> str:
    body = request_body(call.client.endpoint, call.prompt)
    return blake3(json.dumps(body, sort_keys=True).encode()).hexdigest()
