"""A task is a set of files, whether in a folder or in a league's data table.

task.toml                   the terms of trade
training/*.csv              public days
held-out/*.csv              the one day that is scored
held-out/reference.parquet  the reference's orders on it; its code is no part of the task
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, Self

import pyarrow as pa
from pydantic import Field

from arena.core.canary import canary_in, make_canary
from arena.core.models import Model
from arena.core.user_files import parse_toml
from arena.ledger.files import new_folder
from arena.sim import buffers
from arena.sim.book.columns import File
from arena.sim.book.day import Day
from arena.sim.book.files import companion, parse_day, prices_among, read_file
from arena.sim.book.terms import MAX_LIMIT, PROSPERITY, Terms

SHEET, TRAINING, HELD_OUT = "task.toml", "training", "held-out"
REFERENCE = f"{HELD_OUT}/reference.parquet"

_DATA = pa.schema([("task", pa.string()), ("file", pa.string()), ("content", pa.binary())])
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)
_FILE = re.compile(rf"{SHEET}|({TRAINING}|{HELD_OUT})/\w[\w.-]*", re.ASCII)


class Sheet(Model):
    """What task.toml holds. A product with no limit here has Prosperity's own."""

    description: str = ""
    reference: str = ""  # says what the reference is
    generated: bool = False
    convertible: str = PROSPERITY.convertible
    conversion_limit: int = Field(PROSPERITY.conversion_limit, ge=0, le=MAX_LIMIT)
    storage_cost: float = Field(PROSPERITY.storage_cost, ge=0, le=1e9)
    names: bool = PROSPERITY.names
    limits: dict[str, Annotated[int, Field(ge=0, le=MAX_LIMIT)]] = Field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a task file, or the one in a task's folder."""
        file = path / SHEET if path.is_dir() else path
        return cls.from_toml(read_file(file).content, str(file))

    @classmethod
    def from_toml(cls, content: bytes, where: str) -> Self:
        return cls.parse(parse_toml(content, where), where)

    def to_toml(self) -> bytes:
        def line(key: str, value: object) -> str:
            return f"{key} = {json.dumps(value, ensure_ascii=False)}\n"

        keys = [line(*pair) for pair in self.model_dump(exclude={"limits"}).items()]
        limits = [line(json.dumps(name, ensure_ascii=False), n) for name, n in self.limits.items()]
        return "".join([*keys, "\n[limits]\n", *limits]).encode()

    @property
    def terms(self) -> Terms:
        limits = {**PROSPERITY.limits, **self.limits}
        return Terms(limits, self.convertible, self.conversion_limit, self.storage_cost, self.names)


@dataclass(frozen=True)
class Task:
    name: str
    files: Mapping[str, bytes]

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise ValueError(f"name the task {self.name!r} with letters, digits, '.', '_' and '-'")
        if odd := [name for name in self.files if not _FILE.fullmatch(name)]:
            raise ValueError(f"task {self.name} cannot hold a file named {odd[0]!r}: rename it")
        if SHEET not in self.files:
            raise ValueError(f"task {self.name} has no {SHEET}")

    @classmethod
    def read(cls, folder: Path) -> Self:
        patterns = (f"{TRAINING}/*.csv", f"{HELD_OUT}/*.csv", REFERENCE)
        paths = [folder / SHEET, *(path for each in patterns for path in folder.glob(each))]
        files = {path.relative_to(folder).as_posix(): read_file(path).content for path in paths}
        return cls(folder.resolve().name, files)

    def write(self, folder: Path) -> None:
        """Make the folder, whole or not at all. Like its held-out day, it is private."""
        if folder.exists():
            raise ValueError(f"{folder} already exists: name a new folder")
        with new_folder(folder) as draft:
            for name, content in {**self.files, SHEET: self._marked_sheet()}.items():
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_bytes(content)

    def _marked_sheet(self) -> bytes:
        """Return the sheet with a canary. Prosperity's CSV files have no place for one."""
        sheet, shown = self.files[SHEET], self.public().files
        if canary_in(sheet):
            return sheet
        return make_canary(b"".join(map(shown.__getitem__, sorted(shown)))).embedded_in(sheet)

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet.from_toml(self.files[SHEET], f"{self.name}/{SHEET}")

    def public(self) -> "Task":
        """Return what a researcher may see."""
        shown = {name: data for name, data in self.files.items() if not name.startswith(HELD_OUT)}
        return Task(self.name, shown)

    def days(self, part: str) -> Iterator[Day]:
        """Yield the days of `TRAINING` or `HELD_OUT`, earliest first."""
        paths = {PurePosixPath(name): content for name, content in self.files.items()}
        files = {p.name: File(p.name, data) for p, data in paths.items() if p.parent.name == part}
        for name in prices_among(files):
            others = (companion(name, kind, files) for kind in ("trades", "observations"))
            yield parse_day(files[name], *(files[other] if other else None for other in others))

    def held_out(self) -> Day:
        days = list(self.days(HELD_OUT))
        if len(days) != 1:
            raise ValueError(
                f"task {self.name} has {len(days)} held-out days, and needs one to be scored: "
                "make a task with `arena book generate` or `arena book import`"
            )
        return days[0]


def under(part: str, files: Sequence[File]) -> dict[str, bytes]:
    return {f"{part}/{file.name}": file.content for file in files}


def read_tasks(folder: Path) -> list[Task]:
    """Read a task's folder, or a folder of them."""
    if (folder / SHEET).is_file():
        return [Task.read(folder)]
    sheets = sorted(folder.glob(f"[!.]*/{SHEET}"))
    if not sheets:
        raise ValueError(f"{folder} has no {SHEET}: make a task with `arena book import`")
    return [Task.read(sheet.parent) for sheet in sheets]


def write_tasks(tasks: Sequence[Task], folder: Path) -> list[Path]:
    """Give each task a folder of its name in `folder`, and return those."""
    folders = [folder / task.name for task in tasks]
    if taken := [each for each in folders if each.exists()]:
        raise ValueError(f"{taken[0]} already exists: name a new folder")
    for task, each in zip(tasks, folders, strict=True):
        task.write(each)
    return folders


def to_table(tasks: Sequence[Task]) -> pa.Table:
    rows = [(task.name, *file) for task in tasks for file in sorted(task.files.items())]
    names, files, contents = zip(*rows, strict=True)
    columns = [buffers.strings(names), buffers.strings(files), pa.array(contents, pa.binary())]
    return pa.Table.from_arrays(columns, schema=_DATA)


def from_table(table: pa.Table) -> list[Task]:
    if not table.schema.equals(_DATA) or not len(table) or any(c.null_count for c in table.columns):
        raise ValueError("this is not the data of an order-book window")
    files: dict[str, dict[str, bytes]] = {}
    for task, name, content in zip(*table.to_pydict().values(), strict=True):
        files.setdefault(task, {})[name] = content
    return [Task(*each) for each in files.items()]
