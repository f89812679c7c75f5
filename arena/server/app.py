"""The web application, and running it."""

import logging
import socket
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from arena.core.http import is_url
from arena.core.models import first_fault
from arena.league.host.advance import Orders
from arena.league.host.host import Host, check_apart_from_home
from arena.ledger import VerificationError
from arena.server.admission import ForbiddenError
from arena.server.api import league_routes
from arena.server.files import file_routes
from arena.server.guard import Guard
from arena.server.scheduler import start_scheduler
from arena.server.tools import tool_routes
from arena.site import publish

logger = logging.getLogger("arena.server")


def create_app(folder: str | Path) -> FastAPI:
    host = Host(folder)
    check_apart_from_home(host.folder)
    host.check_guards()
    # FastAPI's own pages of docs load scripts from elsewhere, so only the schema is served.
    app = FastAPI(
        title=host.title,
        version=version("arena-ledger"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.add_middleware(Guard, limits=host.state.rules.intake)
    for kind in (HTTPException, RequestValidationError, ValueError, OSError, VerificationError):
        app.add_exception_handler(kind, _as_json)
    app.include_router(league_routes(host.folder))
    app.include_router(tool_routes())
    app.include_router(file_routes(host.folder))
    return app


def serve(
    folder: str | Path,
    address: str,
    port: int,
    orders: Orders | None,
    ready: Callable[[str], None],
    webhook: str | None = None,
) -> None:
    """Serve until interrupted, and call `ready` with the URL. With `orders`, keep the calendar."""
    if webhook and not is_url(webhook):
        raise ValueError("the webhook is an address that starts with https:// or http://")
    app = create_app(folder)
    publish(folder)
    ipv6 = ":" in address
    family = socket.AF_INET6 if ipv6 else socket.AF_INET
    with socket.create_server((address, port), family=family, backlog=1024) as listener:
        start_scheduler(Path(folder), orders, webhook)
        ready(f"http://{f'[{address}]' if ipv6 else address}:{listener.getsockname()[1]}")
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])


async def _as_json(_: Request, error: Exception) -> JSONResponse:
    headers = None
    match error:
        case HTTPException():
            status, message, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            fault = error.errors()[0]
            status, message = 422, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        case ValidationError():
            status, message = 422, first_fault(error)
        case ValueError():
            status, message = 403 if isinstance(error, ForbiddenError) else 400, str(error)
        case _:
            logger.error("%s", error)  # it may name the host's paths
            status, message = 503, "the host has a fault: sending the request again is safe"
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)
