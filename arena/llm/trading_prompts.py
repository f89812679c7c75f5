"""What a trading model is told at one bar. Nothing in it dates from a later one."""

import csv
import io
import json
from collections.abc import Iterable, Sequence

import numpy as np

from arena.agents.protocol import Stage
from arena.llm.access import TraderRules
from arena.llm.own_prompt import SHOWN_FEATURES, OwnPrompt
from arena.llm.replies import Prompt
from arena.sim.arrays import Floats
from arena.sim.calendar import iso
from arena.sim.panel.texts import excerpt
from arena.sim.panel.timeline import Cursor

FORMAT = (
    '{"rationale": "<your reasoning>", "weights": {"<symbol>": <number>}, '
    '"confidence": <0 to 1>, "notes": "<what to remember next time>"}'
)
SHOWN_NEWS = 20  # the latest items


class Prompter:
    def __init__(self, stage: Stage, rules: TraderRules, own: OwnPrompt) -> None:
        self._stage, self._history = stage, rules.history
        known = stage.timeline.features.names
        wanted = known[:SHOWN_FEATURES] if own.features is None else own.features
        self._features = [name for name in wanted if name in known]
        self.unknown_features = [name for name in wanted if name not in known]
        self._cursor = Cursor(stage.timeline.features, self._features)
        task = (
            "You manage a portfolio, and are judged on its risk-adjusted return beyond the "
            "market's, after trading costs. Give target weights as fractions of equity. A negative "
            "weight is short, a symbol left out is sold, and the rest is cash. Orders fill on the "
            f"next bar, and you decide once in {rules.every} bars. Breaking a limit "
            f"disqualifies you. Limits: {json.dumps(stage.risk)}"
        )
        self._system = f"{task}\n\n{own.prompt}".strip()

    def prompt(
        self, bar: int, columns: list[int], weights: Floats, news_from: int, notes: str
    ) -> Prompt:
        """`columns` are those of the symbols that are listed by now."""
        market, shown = self._stage.market, slice(max(0, bar + 1 - self._history), bar + 1)
        names = [market.symbols[column] for column in columns]
        closes = zip(iso(market.times[shown]), market.close[shown, columns], strict=True)
        held = {n: round(float(w), 3) for n, w in zip(names, weights[columns], strict=True) if w}
        parts = [
            self._stage.briefing,
            _table("Closing prices up to now:", ["time", *names], closes),
        ]
        if self._features:
            latest = zip(names, self._cursor.advance(bar)[:, columns].T, strict=True)
            parts.append(_table("The latest features:", ["symbol", *self._features], latest))
        parts += [
            self._news(news_from, bar),
            f"Your weights now: {json.dumps(held)}",
            notes and f"Your notes from before: {_quoted(notes)}",
            f"Reply with JSON alone: {FORMAT}",
        ]
        return Prompt("\n\n".join(filter(None, parts)), self._system)

    def _news(self, first: int, bar: int) -> str:
        items = [item for item in self._stage.timeline.news.between(first, bar + 1) if item.text]
        lines = [
            f"- {np.datetime64(item.available_at // 60_000_000, 'm')} {item.symbol or 'market'}: "
            + _quoted(excerpt(item.text, item.kind))
            for item in items[-SHOWN_NEWS:]
        ]
        return "\n".join(["News since your last decision, quoted:", *lines]) if lines else ""


def _table(title: str, header: Sequence[str], rows: Iterable[tuple[str, Floats]]) -> str:
    lines = ([label, *("" if np.isnan(x) else f"{x:.6g}" for x in row)] for label, row in rows)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([header, *lines])
    return f"{title}\n{text.getvalue().rstrip()}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
