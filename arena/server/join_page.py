"""The page for entering, in place of the one that a static copy has. Only it runs a script."""

from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, Response

from arena.league.readers.address import JOIN_PAGE
from arena.server.files import missing
from arena.web import pages

_FILES = Path(__file__).with_name("join")
_KINDS = {".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    # The page states the rest of its policy itself. With these, no text can become markup.
    "content-security-policy": "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}


def join_routes(title: str) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    assets = {path.name: path for path in _FILES.iterdir() if path.suffix in _KINDS}

    @router.get(f"/{JOIN_PAGE}")
    def page() -> Response:
        html = pages.render(_FILES / "page.html", title="Enter", league=title)
        return HTMLResponse(html, headers=_HEADERS)

    @router.get("/join/{name}")
    def asset(request: Request, name: str) -> Response:
        if name not in assets:
            return missing(request)
        return Response(assets[name].read_bytes(), 200, _HEADERS, _KINDS[assets[name].suffix])

    return router
