"""The commands that judge returns and read leagues, as an MCP server on one folder."""

from contextlib import chdir
from pathlib import Path
from typing import Any

from mcp.types import CallToolResult
from pydantic import Field

from arena import sql
from arena.cli.mcp.commands import Offer
from arena.cli.mcp.confinement import confine
from arena.cli.mcp.server import Tool, result, serve
from arena.core.models import Json, Model, unknown
from arena.league.readers.reader import LeagueReader
from arena.ledger import VerificationError

SQL_SECONDS = 10
SQL_ROWS = 1_000
SQL_BYTES = 1 << 20

_TABLE = "date_order decimal sheet encoding"
_COLUMNS = f"columns {_TABLE}"
_RETURNS = f"kind unit {_COLUMNS}"
_HURDLE = "risk_free periods_per_year"
_GATES = "seeds_per_window max_drawdown cell_psr trial_spread"

READING = (
    Offer("check", "file benchmark", f"trials {_HURDLE} {_RETURNS}", required="trials"),
    Offer("score", "file", f"benchmark {_HURDLE} {_GATES}"),
    Offer("disqualify", "source", f"window benchmark {_HURDLE} {_GATES}"),
    Offer("audit"),
    Offer("greeks", "book", "spot strike years interest volatility kind quantity"),
    Offer("regime", "files", f"labels {_RETURNS}"),
    Offer("select", "files", f"utility alpha {_RETURNS}"),
    Offer("uncertainty", "file outcomes confidences reference", _RETURNS),
    Offer("decay-prior", "measured_ic", f"adoption theta delta_max curvature {_COLUMNS}"),
    Offer("score-allocation", "file", f"allow_shorts max_gross {_COLUMNS}"),
    Offer("rediscover", "submitted known", f"center threshold {_RETURNS}"),
    Offer("canary", "source detect", "seed"),
    Offer("audit-briefing", "file"),
    Offer("realism", "source", _RETURNS),
    Offer("memory", "file", f"alpha {_TABLE}"),
    Offer("status", "league"),
    Offer("board", "league", "window version standings"),
    Offer("verify", "place keys since data"),
)
# Never offered: --trust, which leaves the sandbox, and --rules, whose file can name any other.
WRITING = (
    Offer("init", "folder", "template origin"),
    Offer("open", "folder data briefing", "sealed deadline window template"),
    Offer("commit", "league entry", "name trials window"),
    Offer("advance", "folder data", "window"),
    Offer("retire", "folder", "window"),
    Offer("publish", "folder"),
)

_INSTRUCTIONS = (
    "Tools that tell trading skill from luck, and read and verify leagues. Each returns what "
    "`arena COMMAND --json` prints, and where a message names an --option, give the argument of "
    "that name. Files and leagues are paths inside {root}: never standard input or a URL."
)


class Sql(Model):
    """Run one read-only DuckDB query on a league. SHOW TABLES lists the views."""

    league: str = Field(description="Its folder, relative to the served one.")
    query: str = Field(description=f"It may take {SQL_SECONDS} s, and give {SQL_ROWS:,} rows.")


class Toolbox:
    """Commands take paths from the present folder, which must be `root` during a call."""

    def __init__(self, root: Path, writes: bool) -> None:
        self._root = root
        offers = READING + WRITING * writes
        self._offers = {offer.name.replace("-", "_"): offer for offer in offers}
        self.tools = {
            **{name: Tool(it.arguments, it in READING) for name, it in self._offers.items()},
            "sql": Tool(Sql, read_only=True),
        }

    def call(self, name: str, arguments: Json) -> CallToolResult:
        try:
            return result(self._answer(name, {k: v for k, v in arguments.items() if v is not None}))
        except (ValueError, OSError, VerificationError) as error:
            return result({"error": str(error)}, refused=True)

    def _answer(self, name: str, arguments: Json) -> Any:
        if name not in self.tools:
            if any(offer.name == name for offer in WRITING):
                raise ValueError(f"{name} writes, and this server was not started with --write")
            raise ValueError(unknown("tool", name, list(self.tools)))
        parsed = self.tools[name].arguments.parse(arguments, name)
        if isinstance(parsed, Sql):
            confine(parsed.league, self._root)
            return _rows(LeagueReader(parsed.league), parsed.query)
        offer, given = self._offers[name], parsed.model_dump(exclude_unset=True)
        for path in offer.paths_in(given):
            confine(path, self._root)
        return offer.run(given)


def serve_toolbox(folder: Path, writes: bool) -> None:
    root = folder.resolve()
    toolbox = Toolbox(root, writes)
    with chdir(root):
        serve("arena", _INSTRUCTIONS.format(root=root), toolbox.tools, toolbox.call)


def _rows(league: LeagueReader, query: str) -> list[Json]:
    # Inside `query()` it can only be one SELECT, and DuckDB stops making rows at the limit.
    quoted = query.replace("'", "''")
    table = sql.query(league, f"FROM query('{quoted}') LIMIT {SQL_ROWS + 1}", SQL_SECONDS)
    if table.num_rows > SQL_ROWS or table.nbytes > SQL_BYTES:
        raise ValueError(
            f"the result is over {SQL_ROWS:,} rows or {SQL_BYTES >> 20} MiB: aggregate, name "
            "fewer columns, or add LIMIT"
        )
    return list(table.to_pylist())
