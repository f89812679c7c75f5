"""Ask a model one question, with retries. A failed call is a reply, and not an exception."""

import json
import time
from contextlib import nullcontext, suppress
from typing import Self, cast

from arena.core import http
from arena.core.models import Json
from arena.llm import faults
from arena.llm.budget import Budget, CapReachedError
from arena.llm.dialects import DIALECTS, BrokenOffError, billed, request_body
from arena.llm.endpoints import Endpoint
from arena.llm.replies import Prompt, Reply, Usage
from arena.llm.transport import Response, Transport

FIRST_WAIT = 0.5  # seconds, doubled on each retry
LONGEST_BACKOFF = 8.0
MAX_ANSWER_CHARACTERS = 2 << 20
ERRORS_BEFORE_GIVING_UP = 10  # alike and in a row: a wrong key is not tried a thousand times


class Client:
    """One endpoint, for any number of threads.

    Raises:
        ValueError: If the SDK or the key is missing.
    """

    def __init__(self, endpoint: Endpoint, budget: Budget | None = None) -> None:
        self.endpoint = endpoint
        self.budget = budget
        self._transport = Transport(endpoint.provider, endpoint.generation.timeout)
        self._errors: list[Reply] = []
        self._closed = False
        self._takes_temperature = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._transport.close()

    def ask(self, prompt: Prompt) -> Reply:
        if len(errors := self._errors) >= ERRORS_BEFORE_GIVING_UP:
            return errors[-1].model_copy(update={"usage": Usage(), "latency": 0.0, "attempts": 0})
        try:
            with self.budget.admit() if self.budget else nullcontext():
                reply = self._ask_with_retries(prompt)
                if self.budget:
                    self.budget.charge(reply.usage)
        except CapReachedError as stop:
            return Reply(status="error", error=str(stop), rejected=True, usage=Usage())
        failed = reply.status == "error" and not reply.rejected
        alike = [each for each in self._errors if each.error == reply.error]
        self._errors = [*alike, reply] if failed else []
        return reply

    def _ask_with_retries(self, prompt: Prompt) -> Reply:
        body = request_body(self.endpoint, prompt)
        if self._takes_temperature:
            reply = self._send(body)
            # Reasoning models refuse any temperature, and the one that nobody chose can go.
            unchosen = self.endpoint.generation.temperature == "auto" and "temperature" in body
            if not (unchosen and faults.refuses("temperature", reply.error)):
                return reply
            self._takes_temperature = False
        return self._send({key: value for key, value in body.items() if key != "temperature"})

    def _send(self, body: Json) -> Reply:
        usages: list[Usage] = []

        def attempt() -> Reply:
            if self._closed:  # a thread that outlives an interrupted run must spend no more
                raise OSError("the run was stopped")
            start = time.perf_counter()
            response = self._transport.post(body)
            latency = round(time.perf_counter() - start, 4)
            reply, transient = self._read(response)
            usages.append(reply.usage)
            totals = {"usage": Usage.total(usages), "latency": latency, "attempts": len(usages)}
            reply = reply.model_copy(update=totals)
            if transient:
                raise http.Busy(str(reply.error), http.retry_after(response.headers), reply)
            return reply

        tries = 1 + self.endpoint.generation.max_retries
        try:
            return http.Retries(tries, FIRST_WAIT, LONGEST_BACKOFF).run(attempt)
        except http.Busy as busy:
            return cast(Reply, busy.reply)

    def _read(self, response: Response) -> tuple[Reply, bool]:
        """Return one attempt's reply, and whether another attempt might do better."""
        if response.status != 200:
            reply, transient = self._error(response.status, response.text, Usage())
            return reply.model_copy(update={"timed_out": response.timed_out}), transient
        usage = Usage()
        try:
            body = json.loads(response.text)
            usage = billed(self.endpoint, body)
            if body.get("error"):  # gateways send their 200 before the model has answered
                code = body["error"].get("code")
                return self._error(code if isinstance(code, int) else None, response.text, usage)
            status, text = DIALECTS[self.endpoint.provider.api].answer(body)
        except BrokenOffError as error:
            return self._error(None, str(error), usage)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return self._error(None, f"the response is not an answer: {response.text}", usage)
        text = self._transport.redact(text)
        if len(text) > MAX_ANSWER_CHARACTERS:
            status, text = "truncated", text[:MAX_ANSWER_CHARACTERS]
        return Reply(status=status, text=text, usage=usage), False

    def _error(self, code: int | None, text: str, usage: Usage) -> tuple[Reply, bool]:
        said = text
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            body = json.loads(text)  # Gemini puts it in a list
            said = str((body[0] if isinstance(body, list) else body)["error"]["message"])
        said = " ".join(self._transport.redact(said).split())[:300]
        if code is not None and 300 <= code < 400:
            said = "a redirect, which a key never follows: give the final address"
        reply = Reply(
            status="error",
            error=f"{self.endpoint.provider.host}{f' answered {code}' if code else ''}: {said}",
            rejected=faults.is_the_requests(code, text),
            usage=usage if usage.tokens else Usage(),
        )
        return reply, faults.will_pass(code, text)
