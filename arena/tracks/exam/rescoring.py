"""Mark a run's saved answers again, with no call."""

import json
from pathlib import Path

from arena.core.models import Json
from arena.ledger.files import lock, write_file
from arena.tracks.exam.case_files import read_cases
from arena.tracks.exam.exams import Exam, notes, saved_replies
from arena.tracks.exam.report import write_reports


def rescore(folder: Path, corrected: Path | None = None) -> Json:
    """Rewrite a run's reports, and return its summary.

    `corrected` has cases that replace those of the same id. Only their keys may differ.
    """
    with lock(folder):
        exam = Exam.read(folder)
        if corrected:
            exam = _correct(exam, folder, corrected)
        replies = list(saved_replies(exam, folder))
        for slot, reply in replies:
            if reply:
                _note_again(folder / slot.file, notes(slot, reply))
        return write_reports(exam, folder, replies)


def _note_again(path: Path, marked: Json) -> None:
    """A call's own file shows its score too, which a new key or a mended scorer may change."""
    record = json.loads(path.read_bytes())
    if (fresh := record | marked) != record:
        write_file(path, json.dumps(fresh).encode())


def _correct(exam: Exam, folder: Path, corrected: Path) -> Exam:
    new = {case.id: case for case in read_cases(corrected)}
    if not new.keys() & {case.id for case in exam.cases}:
        raise ValueError(f"{corrected} has no case of run {folder.name}: keep the ids as they were")
    for case in exam.cases:
        other = new.get(case.id, case)
        if (other.question, other.dimension) != (case.question, case.dimension):
            raise ValueError(
                f"case {case.id} has another prompt or dimension in {corrected}, which the saved "
                "answers never saw: change only its key, or start a new run"
            )
    exam = exam.model_copy(update={"cases": [new.get(case.id, case) for case in exam.cases]})
    exam.write(folder)
    return exam
