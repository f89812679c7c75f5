"""What is noted down when a release stores its leagues, and asked again of every later one."""

import pyarrow as pa

from arena.core.tables import digest, from_parquet
from tests.support import arena_json


def shown_boards(league):
    windows = arena_json("status", league)["windows"]
    names = [window["name"] for window in windows if window["stage"] != "cancelled"]
    boards = [arena_json("board", league, "--window", name) for name in names]
    boards += arena_json("board", league, "--standings")["standings"]
    return {b["title"]: [[r["name"], r["rank"], r["score"]] for r in b["rows"]] for b in boards}


def pins(track, rules, sources):
    """Return a track's rules and house agents, and digests of what it generates and ships."""
    return {
        "rules": track.write_rules(rules),  # A new rule must be among the track's `added_rules`.
        "house": [[key, one.entry.spec, one.role] for key, one in track.house(rules).items()],
        "generated": {each: _pin(track.load(each, rules, bytes(32)).table) for each in sources},
        "shipped": {each.name: [digest(each.table), each.tradable] for each in track.shipped()},
    }


def _pin(table):
    """Among a table's files, Parquet counts by its rows: its bytes differ with each pyarrow."""
    if "file" not in table.column_names:
        return digest(table)
    rows = table.to_pylist()
    for row in rows:
        if row["file"].endswith(".parquet"):
            row["content"] = digest(from_parquet(row["content"])).encode()
    return digest(pa.Table.from_pylist(rows, table.schema))
