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
        return write_reports(exam, folder, saved_replies(exam, folder))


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
    changed = {case.id for case in exam.cases if new.get(case.id, case) != case}
    exam = exam.model_copy(update={"cases": [new.get(case.id, case) for case in exam.cases]})
    for slot, reply in saved_replies(exam, folder):
        if reply and slot.case.id in changed:
            record = json.loads((folder / slot.file).read_bytes()) | notes(slot, reply)
            write_file(folder / slot.file, json.dumps(record).encode())
    exam.write(folder)
    return exam
