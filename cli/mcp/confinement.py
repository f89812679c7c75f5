"""Which paths a client of the toolbox may name."""

import os
from pathlib import Path

from arena.core.home import home
from arena.core.http import is_url


def confine(path: str, root: Path) -> None:
    """Raise ValueError unless all that `path` names, or would name, is ordinary and in `root`."""
    if path == "-" or is_url(path.strip()):
        raise ValueError(f"{path!r} is not a file: give a path inside the served folder")
    target = _reached(root / path, root, path)
    if home().resolve().is_relative_to(target):
        raise ValueError(f"{path!r} holds $ARENA_HOME, which is private: name a folder beside it")
    # Commands open what is in a folder, though nothing hidden.
    for parent, folders, files in os.walk(target):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for item in (Path(parent, name) for name in (*folders, *files) if name[0] != "."):
            shown = str(item.relative_to(root))
            if item.is_symlink() and item.is_dir():
                raise ValueError(f"{shown!r} is a link to a folder: put a copy in its place")
            if item.is_symlink() or not (item.is_file() or item.is_dir()):
                _reached(item, root, shown)


def _reached(path: Path, root: Path, shown: str) -> Path:
    """Return where a path leads, once every link and `..` is followed."""
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(root):
        raise ValueError(f"{shown!r} leads out of the served folder: copy the file into it")
    # Compared as files, since a disk may ignore the case of names.
    there = [each for each in (target, *target.parents) if each.exists()]
    if home().exists() and any(each.samefile(home()) for each in there):
        raise ValueError(f"{shown!r} is in $ARENA_HOME, which is private")
    inside = [each for each in there if each != root and each.is_relative_to(root)]
    if any(each.name.startswith(".") for each in inside):
        raise ValueError(f"{shown!r} is hidden, as files of secrets are: rename it to use it")
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise ValueError(f"{shown!r} is not an ordinary file")
    return target
