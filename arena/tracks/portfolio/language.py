"""A language model as an agent."""

from dataclasses import dataclass
from pathlib import Path

from arena.core.models import Json
from arena.entries.failures import EntryFailedError
from arena.llm.access import raise_if_outage
from arena.llm.calls import Call, answer
from arena.llm.client import Client
from arena.llm.reading import read_object, visible
from arena.llm.replies import Usage
from arena.tracks.portfolio.prompts import prompt, reply_format
from arena.tracks.portfolio.snapshot import Turn
from arena.tracks.portfolio.stages import Answer, Status, read_output

ATTEMPTS = 3  # bad JSON is asked for again twice


@dataclass(frozen=True)
class LanguageModel:
    """Calls are kept in `folder`, so that a run which resumes pays for none twice."""

    client: Client
    folder: Path | None

    def __call__(self, stage: str, turn: Turn) -> Answer:
        asking, usages = prompt(stage, turn), []
        label = f"{turn.snapshot.time:%Y-%m-%d}-{stage}"
        output: Json = {}
        status: Status = "invalid"
        for _ in range(ATTEMPTS):
            reply = answer(Call.kept_in(self.folder, self.client, asking, label))
            raise_if_outage(reply)
            if reply.error:  # a call that was never answered is no score of 0
                raise EntryFailedError("timed_out" if reply.timed_out else "crashed", reply.error)
            usages.append(reply.usage)
            if reply.status == "refused":
                status = "refused"
                break
            try:
                stated = read_object(visible(reply.text))
                output, status = read_output(stage, stated, turn.snapshot.symbols), "ok"
                break
            except ValueError as fault:
                asking = asking.followed_by(reply.text, f"{fault} {reply_format(stage)}")
        usage = Usage.total(usages)
        return Answer(output, status, float(usage.tokens) if usage.cost is None else usage.cost)
