"""The ways in which an entry fails. Only these fixed words are public, never an entry's own."""

from typing import Literal

Failure = Literal[
    "crashed",
    "timed_out",
    "out_of_memory",
    "too_much_output",
    "invalid_decision",
    "unrevealed",
    "not_run",
    "late",
]

EXPLANATIONS: dict[Failure, str] = {
    "crashed": "It crashed.",
    "timed_out": "It ran past its time limit.",
    "out_of_memory": "It used more memory than the rules allow.",
    "too_much_output": "It wrote more than the rules allow.",
    "invalid_decision": "It gave an answer that is not a valid decision.",
    "unrevealed": "It was committed but never revealed.",
    "not_run": "The host could not run it, and gave up. It is not held against the entry.",
    "late": "The host had no answer from its model in time. It is not held against the entry.",
}


class EntryFailedError(Exception):
    """An entry is at fault. The message may quote it, so it is for the entry's owner alone."""

    def __init__(self, failure: Failure, detail: str) -> None:
        super().__init__(failure, detail)
        self.failure = failure
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
