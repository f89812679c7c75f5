"""Serve typed tools on standard input and output, by the official SDK."""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from arena.cli.output import jsonable
from arena.core.models import Json, Model


@dataclass(frozen=True)
class Tool:
    arguments: type[Model]  # its docstring describes the tool
    read_only: bool


Call = Callable[[str, Json], types.CallToolResult]


def result(
    document: Any, *, refused: bool = False, png: bytes | None = None
) -> types.CallToolResult:
    """Return a JSON document, as text and, where every client allows it, as a structure too."""
    # A file's name may hold a lone surrogate, on which the transport would fail.
    text = json.dumps(jsonable(document), ensure_ascii=False).encode(errors="replace").decode()
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    if png:
        # Some clients show the model only the structure, and would drop the picture.
        content.append(types.ImageContent(data=b64encode(png).decode(), mime_type="image/png"))
    structure = json.loads(text) if text.startswith("{") and not (png or refused) else None
    return types.CallToolResult(content=content, structured_content=structure, is_error=refused)


def serve(name: str, instructions: str, tools: Mapping[str, Tool], call: Call) -> None:
    """Answer one call at a time, until the client hangs up."""
    listed = [_listed(*each) for each in tools.items()]

    async def run() -> None:
        one_thread = anyio.CapacityLimiter(1)

        async def list_tools(*_: Any) -> types.ListToolsResult:
            return types.ListToolsResult(tools=listed)

        async def call_tool(_: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
            arguments = asked.arguments or {}
            return await anyio.to_thread.run_sync(call, asked.name, arguments, limiter=one_thread)

        server: Server[Any] = Server(
            name,
            version=version("arena-ledger"),
            instructions=instructions,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def _listed(name: str, tool: Tool) -> types.Tool:
    schema = tool.arguments.model_json_schema()
    # Titles only repeat names, and a default of null is not of its argument's type.
    properties = {
        argument: {key: it for key, it in facts.items() if key != "title" and it is not None}
        for argument, facts in schema["properties"].items()
    }
    del schema["title"]
    return types.Tool(
        name=name,
        description=schema.pop("description"),
        input_schema=schema | {"properties": properties},
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
    )
