"""The web application, and running it."""

import asyncio
import logging
import socket
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from arena.core.http import is_url
from arena.core.models import first_fault
from arena.league.host.advance import Orders
from arena.league.host.host import Host, check_apart_from_home
from arena.league.readers.address import NOTE, Address
from arena.ledger import VerificationError
from arena.ledger.files import write_file
from arena.server.admission import ForbiddenError
from arena.server.api import league_routes
from arena.server.commit_queue import CommitQueue
from arena.server.entrants import entrant_routes
from arena.server.files import file_routes
from arena.server.guard import Guard
from arena.server.join_page import join_routes
from arena.server.scheduler import start_scheduler
from arena.server.tools import tool_routes
from arena.server.uploads import Uploads

logger = logging.getLogger("arena.server")

FIRST_SITE_SECONDS = 30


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
    queue, uploads = CommitQueue(host), Uploads(host.vault.folder)
    app.add_middleware(Guard, intakes=lambda: queue.intakes)
    for kind in (HTTPException, RequestValidationError, ValueError, OSError, VerificationError):
        app.add_exception_handler(kind, _as_json)
    app.include_router(league_routes(host.folder, queue, uploads))
    app.include_router(entrant_routes(host, queue, uploads))
    app.include_router(tool_routes())
    app.include_router(join_routes(host.title))
    app.state.folder, app.state.publishing = host.folder, False
    app.include_router(file_routes(host.folder), dependencies=[Depends(_first_site)])
    return app


def serve(
    folder: str | Path,
    address: str,
    port: int,
    orders: Orders | None,
    ready: Callable[[str, Address], None],
    webhook: str | None = None,
    url: str | None = None,
    install: str | None = None,
) -> None:
    """Serve until interrupted. With `orders`, keep the calendar.

    `ready` gets the URL that it listens at, and what entrants are told: `url` and `install`.
    """
    if webhook and not is_url(webhook):
        raise ValueError("the webhook is an address that starts with https:// or http://")
    app = create_app(folder)
    ipv6 = ":" in address
    family = socket.AF_INET6 if ipv6 else socket.AF_INET
    with socket.create_server((address, port), family=family, backlog=1024) as listener:
        port = listener.getsockname()[1]
        own = f"http://{f'[{address}]' if ipv6 else address}:{port}"
        reachable = f"http://{socket.gethostname()}:{port}" if address in ("0.0.0.0", "::") else own
        public = Address.parse({"url": url or reachable, "install": install}, "refused")
        write_file(Path(folder, NOTE), public.model_dump_json().encode())
        app.state.publishing = True  # in the background: the site as it was is served meanwhile
        start_scheduler(Path(folder), orders, webhook)
        ready(own, public)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])


async def _first_site(request: Request) -> None:
    """Hold a request for a page until a league's very first site is drawn."""
    state = request.app.state
    if not (state.publishing and request.url.path.startswith("/site/")):
        return
    for _ in range(FIRST_SITE_SECONDS * 10):
        if (state.folder / "site").exists():
            return
        await asyncio.sleep(0.1)
    raise HTTPException(503, "the site is still being drawn: try again", {"retry-after": "10"})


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
