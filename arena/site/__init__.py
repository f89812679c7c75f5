"""A league's static site: one flat folder of pages, drawn from the log and its blobs alone."""

import shutil
from pathlib import Path

from arena.league.readers.reader import LeagueReader
from arena.ledger.files import lock
from arena.site.contents import site_files


def publish(folder: str | Path) -> Path:
    """Write `folder/site/` anew, and return its path. Needs no key.

    The old site stays until the new one is whole. Links are relative, so the folder can be
    opened from disk or put on any static host.
    """
    league = LeagueReader(folder)
    site, draft, old = (league.folder / name for name in ("site", ".site-draft", ".site-old"))
    with lock(league.folder):
        _discard(draft, old)  # left by a publisher that was killed
        try:
            draft.mkdir()
            for name, text in site_files(league):
                (draft / name).write_text(text, encoding="utf-8", newline="\n")
            if site.exists() or site.is_symlink():
                site.rename(old)
            draft.rename(site)
        finally:
            _discard(draft, old)
    return site


def _discard(*paths: Path) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
