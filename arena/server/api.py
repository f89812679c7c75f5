"""The league's JSON API."""

import asyncio
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from fastapi import APIRouter, Header
from fastapi import Request as Body
from fastapi.responses import JSONResponse

from arena.league.client.remote import ZIP
from arena.league.protocol.events import DecisionPosted, EntryCommitted
from arena.league.protocol.requests import Commit, Post, Request, Reveal
from arena.league.readers import boards
from arena.league.readers.reader import LeagueReader
from arena.ledger import Reader
from arena.server.commit_queue import CommitQueue
from arena.server.uploads import Uploads

Bearer = Annotated[str | None, Header(description="`Bearer INVITATION`, when first joining")]
Apart = Annotated[str, Header(description="The JSON request, with an empty `archive`")]

_UNSHOWN = (EntryCommitted.type, DecisionPosted.type)


def league_routes(folder: Path, queue: CommitQueue, uploads: Uploads) -> APIRouter:
    router = APIRouter(prefix="/api")
    shown, log = _Boards(LeagueReader(folder)), Reader(folder)

    async def receipt_for(request: Request, authorization: str | None = None) -> JSONResponse:
        invitation = authorization and authorization.removeprefix("Bearer ")
        receipt = await asyncio.wrap_future(queue.submit(request, invitation))
        return JSONResponse(receipt and receipt.to_json())

    async def uploaded(
        request: Commit | Reveal, body: Body, authorization: str | None = None
    ) -> JSONResponse:
        if not request.envelope or request.envelope.archive:
            raise ValueError("the entry is the body: give an envelope whose `archive` is empty")
        async with uploads.received(body) as file:
            whole = request.model_copy(update={"envelope": request.envelope.beside(file)})
            return await receipt_for(whole, authorization)

    @router.post("/commitments")
    async def commit(request: Commit, authorization: Bearer = None) -> JSONResponse:
        """Log a signed commitment, and return its receipt. Sending it again logs nothing."""
        return await receipt_for(request, authorization)

    @router.post("/reveals")
    async def reveal(request: Reveal) -> JSONResponse:
        """Hand over an entry. Before the close it is only kept, and the receipt is null."""
        return await receipt_for(request)

    @router.post(f"/commitments{ZIP}")
    async def commit_zip(
        body: Body, arena_request: Apart, authorization: Bearer = None
    ) -> JSONResponse:
        """The same for a large entry, whose zip file is the body."""
        return await uploaded(Commit.model_validate_json(arena_request), body, authorization)

    @router.post(f"/reveals{ZIP}")
    async def reveal_zip(body: Body, arena_request: Apart) -> JSONResponse:
        """The same for a large entry, whose zip file is the body."""
        return await uploaded(Reveal.model_validate_json(arena_request), body)

    @router.post("/decisions")
    async def post(request: Post) -> JSONResponse:
        """Log the salted hash of a live entry's weights, which are published at the cutoff."""
        return await receipt_for(request)

    @router.get("/status")
    def status() -> JSONResponse:
        """The league's id, key and latest checkpoint, and what each window waits for."""
        return JSONResponse(queue.ask(lambda client: client.status()))

    @router.get("/commitment")
    def commitment(window: str, name: str) -> JSONResponse:
        """The commitment that stands under a name."""
        return JSONResponse(
            queue.ask(lambda client: client.standing_commitment(window, name)).payload()
        )

    @router.get("/log")
    def entry_log(window: str, name: str) -> JSONResponse:
        """What an entry printed, in a libsodium sealed box that only its owner's key opens."""
        sealed = queue.ask(lambda client: client.sealed_log(window, name))
        return JSONResponse({"sealed": b64encode(sealed).decode()})

    @router.get("/board")
    def board(window: str | None = None, version: int | None = None) -> JSONResponse:
        """A window's board: by default the latest version, of the latest window with one."""
        return shown.get((window, version), lambda it: boards.board(it, window, version).to_json())

    @router.get("/standings")
    def standings() -> JSONResponse:
        """A pooled board for each track and kind of evidence."""
        return shown.get((), lambda it: [board.to_json() for board in boards.standings(it)])

    @router.get("/receipt")
    def receipt(seq: int) -> JSONResponse:
        """An event, with the proof that the latest checkpoint includes it."""
        return JSONResponse(log.receipt(seq).to_json())

    @router.get("/consistency")
    def consistency(old: int) -> JSONResponse:
        """The latest checkpoint, with the proof that it extends the one of size `old`."""
        head = log.head()
        proof = [b64encode(step).decode() for step in log.consistency_proof(old, head.size)]
        return JSONResponse({"checkpoint": head.note, "proof": proof})

    return router


class _Boards:
    """Boards take long to build, so each is kept while only entries and posts are logged."""

    def __init__(self, league: LeagueReader) -> None:
        self._league, self._lock = league, Lock()
        self._seen = 0
        self._kept: dict[object, Any] = {}

    def get(self, key: object, build: Callable[[LeagueReader], Any]) -> JSONResponse:
        with self._lock:
            size = self._league.refresh().size
            new = self._league.log.events(self._seen, size)
            if any(event.type not in _UNSHOWN for event in new):
                self._kept = {}
            self._seen = size
            if key not in self._kept:
                self._kept[key] = build(self._league)
            return JSONResponse(self._kept[key])
