"""A research episode as an MCP server."""

from pathlib import Path

from mcp.types import CallToolResult

from arena.cli.mcp.server import Tool, result, serve
from arena.core.models import Json
from arena.research.episode import Episode
from arena.research.tools import TOOLS

_READ_ONLY = ("list_files", "read_file", "plot", "time_left")


def serve_episode(folder: Path) -> None:
    with Episode.opened(folder) as episode:

        def call(name: str, arguments: Json) -> CallToolResult:
            reply = episode.call(name, arguments)
            return result(reply.document, refused="error" in reply.document, png=reply.png)

        tools = {name: Tool(model, name in _READ_ONLY) for name, model in TOOLS.items()}
        serve("arena-research", episode.briefing, tools, call)
