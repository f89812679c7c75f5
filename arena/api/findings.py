"""Each entry's failed gates and advisory flags, in a league or in a file of submissions."""

from pathlib import Path

from arena.core.models import Json
from arena.scoring import disqualify, wire


def findings(source: str, window: str | None, options: Json) -> Json:
    """`window` is for a league's folder, and `options` are those of `wire.score`, for a file."""
    if Path(source).is_dir():
        from arena.league.readers.boards import board
        from arena.league.readers.reader import LeagueReader

        if any(options.values()):
            raise ValueError("a league's rules were fixed at the opening: leave the options out")
        return disqualify.disqualify(board(LeagueReader(source), window).rows)
    if window:
        raise ValueError(f"--window is for a league's folder, which {source} is not")
    field = wire.read_submissions(source)
    rows = wire.score(field, **options).rows
    return disqualify.disqualify(rows, disqualify.rediscoveries(field.entries))
