"""Outside a league, a run keeps its work in a numbered folder, from which it can resume."""

from pathlib import Path

from arena.ledger.files import lock, make_folder

CONFIG_FILE = "config.json"


def latest_folder(root: Path, stem: str) -> Path:
    """Return the folder `STEM_runN` with the highest N, which is 0 before any run."""
    return root / f"{stem}_run{_latest_number(root, stem)}"


def next_folder(root: Path, stem: str) -> Path:
    """Return the folder for a new run. It is not made yet."""
    return root / f"{stem}_run{_latest_number(root, stem) + 1}"


def claim_folder(planned: Path) -> Path:
    """Make the folder that `next_folder` gave, or a later one if another run has taken it."""
    make_folder(root := planned.parent)
    with lock(root):
        make_folder(folder := next_folder(root, planned.name.rpartition("_run")[0]))
    return folder


def find_folder(name: str, root: Path, marker: str) -> Path:
    """Return the folder of a run, from its id or its path. A run has a file called `marker`."""
    for folder in (root / name, Path(name)):
        if (folder / marker).is_file():
            return folder
    known = sorted(file.parent.name for file in root.glob(f"*/{marker}"))
    remedy = f"choose from {', '.join(known)}" if known else "give the path of its folder"
    raise ValueError(f"there is no run {name!r} in {root}: {remedy}")


def _latest_number(root: Path, stem: str) -> int:
    parts = (path.name.rpartition("_run") for path in root.glob("*_run*"))
    return max((int(n) for start, _, n in parts if start == stem and n.isdecimal()), default=0)
