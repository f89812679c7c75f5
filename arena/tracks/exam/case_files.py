"""Case files: YAML with a `cases` list, alone or in a folder."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from arena.core.canary import Canary, make_canary
from arena.ledger.files import write_file
from arena.tracks.exam.cases import GENERAL, Case
from arena.tracks.exam.yaml_files import read_yaml, to_yaml

_PART_OF = {"t6": "t5", "t7": "t4"}  # long context, and constraints


def dimension_named(name: str) -> str:
    name = name.strip()
    return _PART_OF.get(name.lower(), name.lower()) if re.fullmatch(r"[tT]\d", name) else name


def read_cases(path: Path) -> list[Case]:
    """Read one file, or every YAML file under a folder."""
    files = sorted([*path.rglob("*.yaml"), *path.rglob("*.yml")]) if path.is_dir() else [path]
    cases = [case for file in files for case in _cases_in(file)]
    if not cases:
        raise ValueError(f"{path} has no cases: a case file is YAML with a `cases:` list")
    check_ids(cases)
    return cases


def write_cases(path: Path, cases: Sequence[Case]) -> None:
    write_file(path, case_file(cases))


def case_file(cases: Sequence[Case]) -> bytes:
    listed = [case.model_dump(mode="json", exclude_defaults=True) for case in cases]
    return to_yaml({"canary": canary_of(cases).line, "cases": listed})


def canary_of(cases: Sequence[Case]) -> Canary:
    """Return the canary of every file that shows these questions. No prompt holds it."""
    return make_canary("\n".join(case.prompt for case in cases))


def check_ids(cases: Sequence[Case]) -> None:
    for name, count in Counter(case.id for case in cases).most_common(1):
        if count > 1:
            raise ValueError(f"{count} cases have the id {name!r}: give each its own")


def _cases_in(file: Path) -> list[Case]:
    document = read_yaml(file)
    if not isinstance(document, dict) or "cases" not in document:
        return []  # a folder may hold configs too
    if not isinstance(document["cases"], list):
        raise ValueError(f"{file}: `cases` must be a list, with a dash before each case")
    by_folder = re.match(r"[tT]\d(?![^\W_])", file.resolve().parent.name)
    default = document.get("dimension") or (by_folder[0] if by_folder else GENERAL)
    cases = []
    for number, values in enumerate(document["cases"], 1):
        if not isinstance(values, dict):
            raise ValueError(f"{file}, case {number}: expected keys such as `id` and `prompt`")
        dimension = dimension_named(str(values.get("dimension") or default))
        where = f"{file}, case {values.get('id', number)}"
        cases.append(Case.parse(values | {"dimension": dimension}, where))
    return cases
