"""Research episodes with `reset` and `step`, for training or evaluating an agent in Python."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from arena.core.home import private_folder
from arena.core.models import Json
from arena.research.episode import Episode
from arena.research.judging import outcome
from arena.research.record import folder_of
from arena.research.starting import start_alone
from arena.research.tools import described
from arena.tracks.book.rules import BookRules


class ResearchEnv:
    """An action is a call of a tool, and the reward is the score, once, at the end.

    Args:
        task: A generated task's name, or a task's folder.
        **rules: Any of the order-book track's, such as `ticks=1_000` or `research_hours=0.5`.
    """

    def __init__(self, task: str = "steady", **rules: Any) -> None:
        self._task, self._rules = task, BookRules.parse(rules, "the rules")
        self._held = ExitStack()
        self._episode: Episode | None = None

    @property
    def tools(self) -> list[Json]:
        """Each tool's `name`, `description` and `input_schema`, to hand to a model."""
        return described()

    def reset(self, *, seed: int | None = None, episode: str | None = None) -> tuple[Json, Json]:
        """Return the briefing and `info`, and start the clock.

        By default the episode is new, and is deleted when the next starts. `episode` names one of
        `arena research start` to take up instead, with its own task and rules.
        """
        self.close()
        if episode is None:
            scratch = tempfile.TemporaryDirectory(prefix=".", dir=private_folder("episodes"))
            folder = Path(self._held.enter_context(scratch), "episode")
            start_alone(folder, self._task, self._rules, None if seed is None else str(seed))
        else:
            folder = folder_of(episode)
        self._episode = self._held.enter_context(Episode.opened(folder))
        return {"briefing": self._episode.briefing}, outcome(self._episode.record)

    def step(self, action: Mapping[str, Any]) -> tuple[Json, float, bool, bool, Json]:
        """Take `{"tool": NAME, "arguments": {...}}`.

        Returns:
            The tool's reply, with `png` for a plot or `error` for a refusal; the reward; whether
            the agent has submitted; whether its time is up; and `info`, as `time_left` gives it.
        """
        if self._episode is None:
            raise ValueError("no episode is running: call reset()")
        reply = self._episode.call(str(action.get("tool")), action.get("arguments") or {})
        record = self._episode.record
        info = outcome(record)
        terminated, truncated = record.result is not None, record.stage == "out of time"
        if terminated or truncated:
            self.close()
        observation = reply.document | ({"png": reply.png} if reply.png else {})
        return observation, info["score"] or 0.0, terminated, truncated, info

    def close(self) -> None:
        """Stop the clock."""
        self._episode = None
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
