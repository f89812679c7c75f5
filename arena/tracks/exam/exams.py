"""An exam and its answers. Every call is saved in the run's folder.

RUN/exam.json                                  the cases, models and rounds
RUN/DIMENSION/MODEL/CASE/round_N.json          one call
RUN/summary.json, RUN/report.html              derived from those
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from blake3 import blake3
from pydantic import Field, ValidationError, model_validator

from arena.core.models import Json, Model, first_fault
from arena.core.run_folders import find_folder, next_folder
from arena.ledger.files import write_file
from arena.llm import runner
from arena.llm.calls import Call, answer_all, read_saved
from arena.llm.client import Client
from arena.llm.endpoints import Endpoint
from arena.llm.replies import Reply
from arena.tracks.exam.case_files import check_ids
from arena.tracks.exam.cases import Case
from arena.tracks.exam.floor import FLOOR

EXAM_FILE = "exam.json"
MAX_CALLS = 1_000_000


class Slot(NamedTuple):
    """One call to be made."""

    model: str
    case: Case
    round: int
    file: str  # within the run's folder

    def label(self) -> Json:
        return {"model": self.model, "case": self.case.id, "round": self.round}


class Exam(Model):
    """All that a run's answers depend on."""

    cases: list[Case] = Field(min_length=1)
    models: dict[str, Endpoint] = Field(min_length=1)  # by the name that reports show
    rounds: int = Field(1, ge=1)
    origin: str = ""  # where the cases came from, in words

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        check_ids(self.cases)
        if FLOOR in self.models:
            raise ValueError(f"{FLOOR!r} names the floor: give that model another label")
        if self.calls > MAX_CALLS:
            raise ValueError(f"{self.calls:,} calls are over {MAX_CALLS:,}: split the run")
        return self

    @property
    def calls(self) -> int:
        return len(self.cases) * len(self.models) * self.rounds

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / EXAM_FILE).read_bytes())
        except ValidationError as error:
            raise ValueError(f"{folder / EXAM_FILE}: {first_fault(error)}") from None

    def write(self, folder: Path) -> None:
        write_file(folder / EXAM_FILE, self.model_dump_json(exclude_defaults=True).encode())

    def slots(self) -> Iterator[Slot]:
        """Models take turns, so that a run stopped early has asked them the same questions."""
        models = {name: _file_name(name) for name in self.models}
        cases = [(case, _file_name(case.dimension), _file_name(case.id)) for case in self.cases]
        for round_ in range(1, self.rounds + 1):
            for case, dimension, name in cases:
                for model, own in models.items():
                    yield Slot(model, case, round_, f"{dimension}/{own}/{name}/round_{round_}.json")

    def check_continues(self, folder: Path) -> None:
        """Raise ValueError if a folder holds another exam. It may have fewer rounds."""
        if not (folder / EXAM_FILE).exists():
            return
        earlier = self.read(folder)
        unchanged = {
            "cases": self.cases == earlier.cases,
            "models or their settings": _requests(self.models) == _requests(earlier.models),
            "rounds": self.rounds >= earlier.rounds,
        }
        for what, same in unchanged.items():
            if not same:
                raise ValueError(
                    f"the {what} differ from those of run {folder.name}, so it cannot resume: "
                    "restore them, or start a new run"
                )


def new_folder(root: Path, exam: Exam) -> Path:
    """Return the first free folder of the form `t1_t2_run3`. It is not made yet."""
    dimensions = sorted({case.dimension for case in exam.cases})
    return next_folder(root, _file_name("_".join(dimensions)))


def find_run(name: str, root: Path) -> Path:
    return find_folder(name, root, EXAM_FILE)


def saved_replies(exam: Exam, folder: Path) -> Iterator[tuple[Slot, Reply | None]]:
    for slot in exam.slots():
        try:
            yield slot, read_saved(f"{folder}/{slot.file}", exam.models[slot.model].price)
        except FileNotFoundError:
            yield slot, None


def run_exam(
    exam: Exam,
    folder: Path,
    concurrency: int = 3,
    max_cost: float | None = None,
    on_end: Callable[[Slot, Reply], None] = lambda slot, reply: None,
) -> list[tuple[Slot, Reply]]:
    """Make every call that the folder has no answer to, and return all replies."""
    with runner.running(folder, exam.models, max_cost) as clients:
        exam.check_continues(folder)
        exam.write(folder)
        return ask(exam, folder, clients, concurrency, on_end)


def ask(
    exam: Exam,
    folder: Path,
    clients: Mapping[str, Client],
    concurrency: int,
    on_end: Callable[[Slot, Reply], None] = lambda slot, reply: None,
) -> list[tuple[Slot, Reply]]:
    """Return the replies of the models in `clients`, asking only for those not saved."""
    slots = [slot for slot in exam.slots() if slot.model in clients]
    calls = [
        Call(clients[slot.model], slot.case.question, folder / slot.file, partial(notes, slot))
        for slot in slots
    ]
    replies = answer_all(calls, concurrency, lambda index, reply: on_end(slots[index], reply))
    return list(zip(slots, replies, strict=True))


def notes(slot: Slot, reply: Reply) -> Json:
    """Return what a call's file says beside the prompt and the reply."""
    grade = slot.case.grade(reply.text, reply.status)
    return {**slot.label(), "expected": slot.case.expected, **vars(grade)}


def _requests(models: Mapping[str, Endpoint]) -> Json:
    """Return what shapes answers. A key, a port, a price or a timeout may change mid-run."""
    free = {"timeout", "max_retries"}
    return {
        name: (e.provider.hostname, e.model, e.generation.model_dump(exclude=free))
        for name, e in models.items()
    }


def _file_name(name: str) -> str:
    """Return a name that is safe and distinct on any file system, and still recognisable."""
    plain = re.sub(r"[^a-z0-9_.-]+", "_", name.lower()).strip(".")[:80]
    return plain if plain == name else f"{plain}-{blake3(name.encode()).hexdigest(4)}"
