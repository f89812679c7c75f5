"""A language model as a trader of bars. The host makes its calls, so it needs no sandbox."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from arena.agents.protocol import Decisions, Holdings, Stage
from arena.agents.stated import Listings, invalid, rationale
from arena.core.models import Json
from arena.entries.failures import EntryFailedError
from arena.llm.access import TraderRules, raise_if_outage
from arena.llm.calls import Call, answer
from arena.llm.client import Client
from arena.llm.reading import as_number, read_object, visible
from arena.llm.replies import Prompt, Reply, Usage
from arena.sim.arrays import Floats
from arena.sim.calendar import iso

ATTEMPTS = 3  # at one decision, before nonsense fails the run
_FORMAT = '{"weights": {"<symbol>": <number>}, "confidence": <0 to 1>, "rationale": "<a sentence>"}'


@contextmanager
def open_trader(
    reference: str, stage: Stage, rules: TraderRules, scratch: Path | None = None
) -> Iterator["Trader"]:
    """Connect to `PROVIDER/MODEL`. Calls are kept in `scratch`, so that a retry repeats none."""
    with rules.client(reference) as client:
        yield Trader(client, stage, rules, scratch)


def ask_once(
    reference: str,
    stage: Stage,
    holdings: Holdings,
    rules: TraderRules,
    scratch: Path | None,
    memory: bytes,
) -> tuple[Decisions | EntryFailedError, bytes, str]:
    """Ask about a season's last bar. Return the answer, the model's memory and its log.

    The memory is JSON. It holds what was `spent` so far, since the cap is for the whole season.
    """
    kept = json.loads(memory or b'{"spent": 0}')
    left = None if rules.max_cost is None else max(rules.max_cost - kept["spent"], 0)
    rules = rules.model_copy(update={"every": 1, "max_cost": left})
    result: Decisions | EntryFailedError
    with open_trader(reference, stage, rules, scratch) as trader:
        try:
            result = trader.decide(len(stage.market.times) - 1, holdings)
        except EntryFailedError as error:
            result = error
    kept["spent"] += trader.usage.cost or 0
    return result, json.dumps(kept).encode(), trader.log


class Trader:
    """Asks once for all seeds, since they see the same bars and each call costs money."""

    def __init__(
        self, client: Client, stage: Stage, rules: TraderRules, scratch: Path | None
    ) -> None:
        self._client, self._stage, self._rules, self._scratch = client, stage, rules, scratch
        self._listings = Listings(stage.market)
        self._due = 0
        self._usages: list[Usage] = []

    @property
    def usage(self) -> Usage:
        return Usage.total(self._usages)

    @property
    def log(self) -> str:
        total = self.usage
        cost = "an unknown cost" if total.cost is None else f"${total.cost:.4f}"
        return f"{len(self._usages):,} calls used {total.tokens:,} tokens, at {cost}."

    def decide(self, bar: int, holdings: Holdings) -> Decisions:
        runs, symbols = shape = holdings.weights.shape
        self._listings.advance(bar)
        if bar < self._due:
            return Decisions(np.zeros(shape), held=np.ones((runs, symbols), bool))
        self._due, earlier_calls = bar + self._rules.every, len(self._usages)
        weights, stated = self._consult(bar, self._prompt(bar, holdings.weights[0]))
        usage = Usage.total(self._usages[earlier_calls:])
        spent = usage.tokens if usage.cost is None else usage.cost
        confidence = as_number(stated.get("confidence"))
        sure = np.nan if confidence is None or not 0 <= confidence <= 1 else confidence
        return Decisions(
            np.tile(weights, (runs, 1)),
            confidence=np.full(runs, sure),
            cost=np.full(runs, spent / runs),  # a board adds up the seeds' shares
            rationale=[rationale(str(stated.get("rationale") or ""))] * runs,
        )

    def _consult(self, bar: int, prompt: Prompt) -> tuple[Floats, Json]:
        for _ in range(ATTEMPTS):
            reply = answer(Call.kept_in(self._scratch, self._client, prompt, str(bar)))
            raise_if_outage(reply)
            if reply.error:
                raise EntryFailedError("timed_out" if reply.timed_out else "crashed", reply.error)
            self._usages.append(reply.usage)
            try:
                return self._read(reply)
            except ValueError as error:
                fault = str(error)
            prompt = prompt.followed_by(reply.text, f"{fault} Reply with JSON alone: {_FORMAT}")
        raise invalid(f"{fault} The last of {ATTEMPTS} answers began: {reply.text[:200]!r}")

    def _read(self, reply: Reply) -> tuple[Floats, Json]:
        if reply.status != "ok":
            raise ValueError(f"The answer was {reply.status}.")
        stated = read_object(visible(reply.text)) or {}
        if not isinstance(stated.get("weights"), dict):
            raise ValueError("The answer has no object named weights.")
        symbols = self._stage.market.symbols
        columns = {symbols[column]: column for column in self._listings.columns}
        weights = np.zeros(len(symbols))
        for symbol, weight in stated["weights"].items():
            column, number = columns.get(symbol, columns.get(symbol.upper())), as_number(weight)
            if column is None or number is None:
                raise ValueError(f"{symbol[:40]!a} is not a listed symbol with a number.")
            weights[column] = number
        return weights, stated

    def _prompt(self, bar: int, weights: Floats) -> Prompt:
        stage, columns = self._stage, self._listings.columns
        market, shown = stage.market, slice(max(0, bar + 1 - self._rules.history), bar + 1)
        names = [market.symbols[column] for column in columns]
        lines = [
            ",".join([time, *("" if np.isnan(close) else f"{close:.6g}" for close in closes)])
            for time, closes in zip(
                iso(market.times[shown]), market.close[shown, columns], strict=True
            )
        ]
        held = {
            name: round(float(w), 3) for name, w in zip(names, weights[columns], strict=True) if w
        }
        system = (
            "You manage a portfolio, and are judged on its risk-adjusted return beyond the "
            "market's, after trading costs. Give target weights as fractions of equity. A negative "
            "weight is short, a symbol left out is sold, and the rest is cash. Orders fill on the "
            f"next bar, and you next decide in {self._rules.every} bars. Breaking a limit "
            f"disqualifies you. Limits: {json.dumps(stage.risk)}"
        )
        parts = (
            stage.briefing,
            "\n".join(["Closing prices up to now:", ",".join(["time", *names]), *lines]),
            f"Your weights now: {json.dumps(held)}",
            f"Reply with JSON alone: {_FORMAT}",
        )
        return Prompt("\n\n".join(filter(None, parts)), system)
