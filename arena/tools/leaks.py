"""Search what models have written for a canary: files, an exam's run, or a league."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from arena.core.canary import Canary
from arena.core.user_files import MAX_DATA_BYTES, Source, read_bytes
from arena.tools.canary import Detection, detect

Outputs = Iterator[tuple[str, str]]


def detect_files(canary: Canary, sources: Sequence[Source]) -> Detection:
    return detect(canary, (each for source in sources for each in _outputs(Path(source))))


def _outputs(path: Path) -> Outputs:
    if not path.is_dir():
        content = read_bytes(path, MAX_DATA_BYTES)
        text = content.decode(json.detect_encoding(content), "replace")
        if "\0" in text:
            raise ValueError(f"{path} is not text, so a token in it would be missed: unpack it")
        yield str(path), text
    elif (path / "ledger").is_dir():
        yield from _trajectories(path)
    else:
        yield from _answers(path)


def _answers(folder: Path) -> Outputs:
    """Yield only what the models said, since a run's report carries the canary itself."""
    from arena.tracks.exam.exams import EXAM_FILE, Exam, saved_replies

    if not (folder / EXAM_FILE).is_file():
        raise ValueError(f"{folder} is neither an exam's run nor a league: name the files in it")
    for slot, reply in saved_replies(Exam.read(folder), folder):
        if reply and reply.status != "error":
            yield f"{slot.model}, case {slot.case.id}, round {slot.round}", reply.text


def _trajectories(folder: Path) -> Outputs:
    """Yield all the text in each entrant's public trajectories."""
    from arena.league.readers.reader import LeagueReader

    league = LeagueReader(folder)
    for window in league.state.windows.values():
        runs = window.rounds[-1].trajectories if window.rounds else {}
        for name in filter(window.entries.__contains__, runs):
            if (table := league.table(window, runs[name].event.trajectory)) is not None:
                texts = (column.to_pylist() for column in table.columns if column.type == "string")
                cells = (cell for column in texts for cell in column if cell)
                yield f"{name}, window {window.name}", "\n".join(cells)
