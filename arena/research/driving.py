"""A language model works through an episode, with no MCP client in between.

It names each tool in JSON, which any model can write and both wire formats carry alike.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field

from arena.core.models import Json, Model
from arena.ledger.files import write_file
from arena.llm.budget import Budget
from arena.llm.client import Client
from arena.llm.endpoints import Endpoint
from arena.llm.reading import read_object, visible
from arena.llm.replies import Prompt, Reply, Usage
from arena.research import tools
from arena.research.episode import Episode
from arena.research.record import confirm_outage

CONVERSATION = "conversation.json"
MAX_CALLS = 200
SHOWN_CHARACTERS = 200_000  # of the latest turns; halved whenever the model finds that too long
_FORMAT = '{"tool": "<name>", "arguments": {...}}'


class Turn(Model):
    model: str
    said: str
    tool: str | None
    result: str
    usage: Usage


class Conversation(Model):
    turns: list[Turn] = Field(default_factory=list)

    @property
    def usage(self) -> Usage:
        return Usage.total(turn.usage for turn in self.turns)


def drive(
    folder: Path,
    endpoint: Endpoint,
    max_calls: int = MAX_CALLS,
    max_cost: float | None = None,
    on_turn: Callable[[Turn], None] = lambda turn: None,
) -> Json:
    """Go on until the model has submitted or a limit is reached, and return what it used.

    The limits count the calls of earlier runs too.

    Raises:
        OSError: If the provider fails. That call's time is given back.
    """
    path, stopped = folder / CONVERSATION, None
    talk = Conversation.model_validate_json(path.read_bytes() if path.exists() else "{}")
    budget = None if max_cost is None else Budget(max_cost)
    if budget:
        for turn in talk.turns:
            budget.charge(turn.usage.priced(endpoint.price))
    room, failed_since = SHOWN_CHARACTERS, None
    with Client(endpoint, budget) as client, Episode.opened(folder) as episode:
        while episode.record.stage not in ("submitted", "out of time"):
            if (left := max_calls - len(talk.turns)) <= 0:
                stopped = f"it has made its {max_calls:,} calls"
                break
            prompt, asked = _prompt(episode, talk.turns, left, room), datetime.now(UTC)
            reply = client.ask(prompt)
            if reply.rejected and reply.attempts and len(prompt.history) > 1:
                room = sum(len(text) for pair in prompt.history for text in pair) // 2
            elif reply.error:
                stopped, failed_since = reply.error, asked if reply.outage else None
                break
            else:
                talk.turns.append(turn := _act(episode, reply, endpoint.model))
                write_file(path, talk.model_dump_json().encode(), 0o600)
                on_turn(turn)
    if failed_since:
        with suppress(ValueError):  # too short to have been counted
            confirm_outage(folder, failed_since, datetime.now(UTC), str(stopped)[:200])
        raise OSError(f"{stopped}. Mend that, and go on with `arena research serve`")
    usage = talk.usage
    return {
        "calls": len(talk.turns),
        "tokens": usage.tokens,
        "cost": usage.cost,
        "stopped": stopped,
    }


def _act(episode: Episode, reply: Reply, model: str) -> Turn:
    said = visible(reply.text)
    action = (read_object(said) if reply.status == "ok" else None) or {}
    tool = action["tool"] if isinstance(action.get("tool"), str) else None
    if tool:
        document = episode.call(tool, action.get("arguments") or {}).document
    else:
        fault = "names no tool" if reply.status == "ok" else f"was {reply.status}"
        document = {"error": f"Your answer {fault}. End it with {_FORMAT}"}
    result = json.dumps(document, default=str)
    return Turn(model=model, said=said, tool=tool, result=result, usage=reply.usage)


def _prompt(episode: Episode, turns: Sequence[Turn], calls_left: int, room: int) -> Prompt:
    system = (
        f"{episode.briefing}\n\nEach of your answers uses one tool, and ends with JSON: {_FORMAT}. "
        f"You then see the result, but no picture. The tools:\n{json.dumps(tools.described())}"
    )
    shown = 0
    for turn in reversed(turns):
        if (room := room - len(turn.said) - len(turn.result)) < 0 and shown:
            break
        shown += 1
    first = "Begin." if shown == len(turns) else "Your first steps are left out. Your files remain."
    prompt = Prompt(first, system)
    for turn in turns[len(turns) - shown :]:
        prompt = prompt.followed_by(turn.said, turn.result)
    left = f"\n\nAnswers left, this one included: {calls_left}. Submitting takes two."
    return Prompt(prompt.user + left, system, prompt.history)
