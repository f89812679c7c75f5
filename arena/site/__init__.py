"""A league's static site: one flat folder of pages, drawn from the log and its blobs alone."""

from pathlib import Path

from arena.league.readers.reader import LeagueReader
from arena.ledger.files import replaced_folder
from arena.site.contents import Site


def publish(folder: str | Path) -> Path:
    """Write `folder/site/` anew, and return its path. Needs no key.

    The old site stays until the new one is whole. Links are relative, so the folder can be
    opened from disk or put on any static host.
    """
    league = LeagueReader(folder)
    with replaced_folder(site := league.folder / "site") as draft:
        for name, text in Site(league).files():
            (draft / name).write_text(text, encoding="utf-8", newline="\n")
    return site
