"""How an entry's files are to be run, worked out without running any of them."""

import re
import shlex
import symtable
import tomllib
import warnings
from importlib.util import decode_source
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from arena.core.models import Model
from arena.entries import Entry

MANIFEST = "arena.toml"
HISTORY = 20
MAX_SOURCE_BYTES = 2 << 20
_USUAL_MAINS = ("main.py", "agent.py", "entry.py", "strategy.py")

Word = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class Manifest(Model):
    """A folder's `arena.toml`."""

    command: list[Word] = Field([], max_length=50)  # a program that speaks JSON lines
    main: str = ""  # or the Python file that defines `decide`
    history: int = Field(HISTORY, ge=1, le=1000)  # the closes that a command gets with each bar

    @field_validator("command", mode="before")
    @classmethod
    def _split(cls, command: Any) -> Any:
        # A line pasted from a web page may have no-break spaces.
        return shlex.split(re.sub(r"\s", " ", command)) if isinstance(command, str) else command

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if bool(self.command and self.command[0]) == bool(self.main):
            raise ValueError('give one of command = "node agent.js" and main = "agent.py"')
        return self


def read_manifest(entry: Entry, function: str = "decide") -> Manifest:
    """Return the entry's manifest, or the one that its files imply.

    Raises:
        ValueError: If the entry plainly cannot run.
    """
    if entry.kind != "code":
        raise ValueError(f"{entry.kind}:{entry.spec} has no code of its own to run")
    if entry.spec:
        manifest = _of_file(entry.spec)
    elif MANIFEST in entry.files:
        manifest = _parse(entry.files[MANIFEST])
    else:
        manifest = Manifest(main=_find_main(entry, function))
    if manifest.main:
        if manifest.main not in entry.files:
            raise ValueError(f"{MANIFEST}: main: the entry has no file {manifest.main!r}")
        if not _defines(function, manifest.main, entry.files[manifest.main]):
            new = "arena new NAME" + " --language forecast" * (function == "predict")
            raise ValueError(
                f"{manifest.main} does not define {function}(obs); `{new}` writes an example"
            )
    return manifest


def _of_file(name: str) -> Manifest:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix == ".py":
        return Manifest(main=name)
    if suffix in (".js", ".mjs", ".cjs"):
        return Manifest.parse({"command": ["node", f"./{name}"]}, name)
    if suffix == ".toml":
        raise ValueError(
            f'{name} is no model\'s entry: write model = "PROVIDER/MODEL", and no `provider`'
        )
    raise ValueError(
        f"{name} is neither Python nor JavaScript: put it in a folder, "
        f'with an {MANIFEST} that says command = "..."'
    )


def _parse(content: bytes) -> Manifest:
    try:
        values = tomllib.loads(_bounded(MANIFEST, content).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{MANIFEST} is not valid TOML in UTF-8: {error}") from None
    return Manifest.parse(values, MANIFEST)


def _find_main(entry: Entry, function: str) -> str:
    sources = [name for name in entry.files if name.endswith(".py") and "/" not in name]
    found = [
        name for name in sources if re.search(rb"\b%b\b" % function.encode(), entry.files[name])
    ]
    if len(found) > 1:
        found = [name for name in found if _defines(function, name, entry.files[name])]
    if len(found) > 1:
        found = [name for name in _USUAL_MAINS if name in found][:1]
    if not found:
        raise ValueError(
            f"no single Python file at the top of the folder defines {function}(obs): add an "
            f'{MANIFEST} that says main = "FILE.py", or command = "..." for another language'
        )
    return found[0]


def _defines(function: str, name: str, source: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(_bounded(name, source), name, "exec", dont_inherit=True)
            symbols = symtable.symtable(decode_source(source), name, "exec").get_symbols()
    except SyntaxError as error:
        raise ValueError(f"{name}, line {error.lineno or 1}: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise ValueError(f"{name} is nested too deeply for Python to read") from None
    defined = any(symbol.get_name() == function and symbol.is_local() for symbol in symbols)
    return defined or bool(re.search(rb"import\s*\*", source))


def _bounded(name: str, content: bytes) -> bytes:
    if len(content) > MAX_SOURCE_BYTES:
        raise ValueError(
            f"{name} is over {MAX_SOURCE_BYTES >> 20} MiB: keep data in another file of a folder"
        )
    return content
