"""The rule `packages`: what Python entries may import beyond numpy, scipy and pandas."""

import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from arena.agents.limits import VERSION, Limits
from arena.core.user_files import decoded
from arena.entries import Entry
from arena.entries.failures import EntryFailedError

if TYPE_CHECKING:
    from importlib.metadata import Distribution

    from packaging.requirements import Requirement

REQUIREMENTS = "requirements.txt"
ALWAYS = ("numpy", "scipy", "pandas")  # compiled against each other, so they are pinned together

_WITH_THOSE = ("python-dateutil", "pytz", "tzdata", "six", "jsonpickle")
_MAX_REQUIREMENTS_BYTES = 1 << 20
_PLAIN = re.compile(rf"[a-z0-9-]+(\[[\w,-]+\])?(([<>]=?|[=!~]=){VERSION}(\.\*)?,?)*")
_HARMLESS_OPTION = re.compile(r"(^|\s)(#|--(?!requirement|editable)|-[ifc]\b).*")
_USES_PANDAS = re.compile(rb"^(import|from) pandas\b|^[^#\n]*\bobs\.frame\(", re.MULTILINE)
_IN_THE_SANDBOX = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
_IMPORT = "import importlib, sys; [importlib.import_module(name) for name in sys.argv[1:]]"


def normalised(package: str) -> str:
    """Return a name, with any extras and versions, in a form that pip cannot take for a file."""
    requirement = _parse(package)
    if not requirement or not _PLAIN.fullmatch(str(requirement)):
        raise ValueError(f'{package[:80]!r} is not a name such as "lightgbm" or "lightgbm>=4"')
    return str(requirement)


def pin(packages: Sequence[str]) -> tuple[str, ...]:
    """Return the version that the index offers today, of each package and of all that it needs."""
    from arena.agents.sandbox import environments, find_sandbox

    if not packages:
        return ()
    found = environments.resolve(packages, find_sandbox())
    if _versions(found).keys() & ALWAYS:
        found = environments.resolve([*packages, *ALWAYS], find_sandbox())
    return tuple(f"{name}=={version}" for name, version in sorted(_versions(found).items()))


def prepare(packages: Sequence[str], limits: Limits) -> None:
    """Build the environment, and see that it works, so that no entry is blamed if it does not.

    Raises:
        OSError: If a package cannot be had or imported here.
    """
    from importlib.metadata import distributions

    from arena.agents.sandbox import environments, find_sandbox, launch

    if not limits.pins:
        return
    folder = environments.built(limits.pins, find_sandbox())
    named = {_name(package) for package in packages}
    present = (each for each in distributions(path=[str(folder)]) if _name(each.name) in named)
    modules = [module for each in present for module in _modules(each)]
    patient = limits.model_copy(update={"decision_seconds": 300.0, "run_seconds": 300.0})
    with launch(["python", "-c", _IMPORT, *modules], {}, patient) as child:
        try:
            code, fault = child.finish()[0], ""
        except EntryFailedError as error:
            code, fault = 1, error.detail
    if code:
        said = fault or child.log.strip().rpartition("\n")[2][:300]
        raise OSError(
            f"the rules' packages cannot be imported in this machine's sandbox ({said!r}): "
            "install the system library that they need, or raise the limit that they pass"
        )


def check_requirements(entry: Entry, pins: Sequence[str]) -> None:
    """Raise ValueError if the entry's `requirements.txt` needs more than it would be given."""
    if entry.kind != "code" or REQUIREMENTS not in entry.files:
        return
    given, lacking = _versions(pins), []
    for needed in _requirements(entry.files[REQUIREMENTS]):
        if version := given.get(needed.name):
            if not needed.specifier.contains(version, prereleases=True):
                lacking.append(f"{needed.name}{needed.specifier} (the league has {version})")
        elif needed.name not in (*ALWAYS, *_WITH_THOSE):
            lacking.append(needed.name)
    if lacking:
        offered = [*pins, *(name for name in ALWAYS if name not in given)]
        raise ValueError(
            f"{REQUIREMENTS} needs {', '.join(lacking[:20])}, and nothing is installed for an "
            "entry: do without, or have the host add it to the rule `packages`. "
            f"Entries have {', '.join(offered)}"
        )


def check_pandas(entry: Entry, pins: Sequence[str]) -> None:
    """Raise ValueError if an entry plainly uses pandas, and this machine would give it none."""
    if entry.kind != "code" or "pandas" in _versions(pins) or find_spec("pandas"):
        return
    from arena.agents.sandbox import find_sandbox
    from arena.agents.sandbox.bubblewrap import Bubblewrap

    sources = (entry.files[name] for name in entry.files if name.endswith(".py"))
    # A container has its own.
    if any(map(_USES_PANDAS.search, sources)) and find_sandbox() is Bubblewrap:
        raise ValueError(
            "the entry uses pandas or `obs.frame()`, and the host has no pandas: do without, or "
            "have the host run `pip install pandas` beside arena"
        )


def _requirements(content: bytes) -> Iterator["Requirement"]:
    if len(content) > _MAX_REQUIREMENTS_BYTES:
        raise ValueError(f"{REQUIREMENTS} is over 1 MiB: list only what the entry imports")
    for line in decoded(content, "replace").replace("\\\n", " ").splitlines():
        if text := _HARMLESS_OPTION.sub("", line).strip():
            if not (requirement := _parse(text)):
                raise ValueError(
                    f"{REQUIREMENTS}: {text[:80]!r} is not a package's name, and nothing is "
                    "installed for an entry: name the package, or put its files in the entry"
                )
            if not requirement.marker or requirement.marker.evaluate(_IN_THE_SANDBOX):
                yield requirement


def _parse(text: str) -> "Requirement | None":
    from packaging.requirements import Requirement

    try:
        requirement = Requirement(text)
    except (ValueError, RecursionError):
        return None
    requirement.name = _name(requirement.name)
    return None if requirement.url else requirement


def _name(package: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", package)[0]).lower()


def _versions(pins: Sequence[str]) -> dict[str, str]:
    return {_name(each): each.partition("==")[2] for each in pins}


def _modules(distribution: "Distribution") -> set[str]:
    """Return what a package offers to import, without the tests that some ship by mistake."""
    paths = (path.as_posix() for path in distribution.files or ())
    found = (re.fullmatch(r"([A-Za-z]\w*)(?:/__init__)?\.py", path) for path in paths)
    return {match[1] for match in found if match} - {"tests", "test", "docs", "examples"}
