"""The league's public files, at the paths that a static copy has them."""

import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse

from arena.ledger import VerificationError
from arena.ledger.layout import BLOB_NAME, open_inside
from arena.web import pages

_PUBLIC = {
    "ledger": re.compile(r"[0-9]{12}\.parquet"),
    "blobs": BLOB_NAME,
    "site": re.compile(r"[^./\\\0][^/\\\0]{0,200}"),
}


def file_routes(folder: Path) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    @router.get("/site")
    @router.get("/site/")
    def front_page(request: Request) -> Response:
        return RedirectResponse(f"{_root(request)}site/index.html")

    @router.get("/{part}/{name}")
    def public_file(request: Request, part: str, name: str) -> Response:
        if part not in _PUBLIC or not _PUBLIC[part].fullmatch(name):
            return missing(request)
        try:
            # Follows no link, and keeps this version of a segment while a writer replaces it.
            file = open_inside(folder, f"{part}/{name}")
        except (VerificationError, FileNotFoundError):
            return missing(request)
        kind = mimetypes.guess_type(name)[0] if part == "site" else None
        caching = "max-age=31536000, immutable" if part == "blobs" else "no-cache"
        headers = {"cache-control": caching, "x-content-type-options": "nosniff"}
        return StreamingResponse(_pieces(file), 200, headers, kind or "application/octet-stream")

    router.get("/{anything:path}")(missing)
    return router


def missing(request: Request) -> Response:
    if "/api/" in request.scope["path"]:
        raise HTTPException(404)
    template = Path(__file__).with_name("missing.html")
    return HTMLResponse(pages.render(template, title="No such page", root=_root(request)), 404)


def _root(request: Request) -> str:
    """Return the way up to the league's root, which holds under any prefix that a proxy adds."""
    return "./" + "../" * (bytes(request.scope["raw_path"]).count(b"/") - 1)


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while piece := file.read(1 << 20):
            yield piece
