"""The routes behind the page for entering: what an entrant may do, has done, and wants tried."""

import asyncio
import codecs
import re
from datetime import datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from starlette.concurrency import run_in_threadpool

from arena.core.models import Json, Model
from arena.core.text import advising_only
from arena.league.client.remote import ZIP
from arena.league.host import intake
from arena.league.host.host import Host
from arena.league.protocol import commitments
from arena.league.protocol.calendar import spelt
from arena.league.protocol.events import Posted
from arena.league.protocol.window import Logged, Window, takes_live_entries
from arena.server.admission import ForbiddenError
from arena.server.commit_queue import CommitQueue
from arena.server.dry_runs import DryRuns
from arena.server.identity import Caller
from arena.server.uploads import Uploads

MAX_TABLE_BYTES = 1 << 20


class Draft(Model, defer_build=False):
    weights: Posted


def entrant_routes(host: Host, queue: CommitQueue, uploads: Uploads) -> APIRouter:
    """`host` is the queue's, and so is only read through it."""
    router, dry_runs = APIRouter(prefix="/api"), DryRuns(host.folder, host.vault.folder)

    async def admitted(request: Request, route: str, name: str) -> tuple[Caller, str, Window]:
        def look(_: object) -> tuple[Caller, str, Window]:
            caller, window = Caller.of(request, route, host), host.state.window(name)
            if window.finished:
                raise ValueError(f"window {name} is over")
            return caller, caller.admitted(host, window), window

        return await run_in_threadpool(queue.ask, look)

    @router.get("/clock")
    def clock() -> Json:
        """The league's id and the server's time, which the header `arena-entrant` signs."""
        return queue.ask(lambda _: {"id": host.state.id, "now": host.now()})

    @router.get("/entrant")
    def entrant(request: Request) -> Json:
        """The unfinished windows and the last finished one, each with the caller's part in it."""
        return queue.ask(lambda _: _view(host, Caller.of(request, "entrant", host)))

    @router.get("/entrant/log")
    def own_log(request: Request, window: str, name: str) -> Json:
        """What the caller's entry printed."""

        def read(_: object) -> bytes:
            caller, chosen = Caller.of(request, "entrant/log", host), host.state.window(window)
            if name not in _own_names(chosen, caller):
                raise ForbiddenError(f"only the key that committed {name} can read its log")
            return intake.owners_log(host, chosen, name)

        return {"log": queue.ask(read).decode(errors="replace")}

    @router.post("/drafts")
    async def check_draft(request: Request, window: str, draft: Draft) -> Json:
        """Refuse what could not be posted, before anything is signed."""
        *_, chosen = await admitted(request, "drafts", window)
        intake.check_posted(chosen, draft.weights)
        return {"weights": draft.weights}

    @router.post("/drafts/table")
    async def read_draft(request: Request, window: str) -> Json:
        """The same for the text of a table, which is the body. It gives what that would post."""
        *_, chosen = await admitted(request, "drafts/table", window)
        posted = await asyncio.to_thread(_read_post, chosen, await request.body(), host)
        intake.check_posted(chosen, posted)
        return {"weights": posted}

    @router.post(f"/dry-runs{ZIP}")
    async def start_dry_run(request: Request, window: str) -> Json:
        """Queue a dry run of the entry whose zip file is the body."""
        caller, holder, _ = await admitted(request, f"dry-runs{ZIP}", window)
        dry_runs.check_room(holder, caller.address)
        async with uploads.received(request) as file:
            return {"id": dry_runs.start(holder, caller.address, window, file)}

    @router.post("/dry-runs/report")
    async def dry_run_report(job: dict[str, str]) -> Json:
        """The report on `id`, or null after 20 s. The id is a secret, so it is in no address."""
        return {"report": await dry_runs.report(job.get("id", ""))}

    return router


def _view(host: Host, caller: Caller) -> Json:
    windows, now = host.state.windows.values(), host.now()
    shown = [w for w in windows if not w.finished] + [w for w in windows if w.finished][-1:]
    return {
        "key": host.log.key,
        "now": now,
        "windows": [_window(host, window, caller, now) for window in shown],
    }


def _window(host: Host, window: Window, caller: Caller, now: datetime) -> Json:
    limits, live = window.rules.intake, takes_live_entries(window.terms)
    coming = None if window.finished else window.next_cutoff(now)
    try:
        admitted = bool(caller.admitted(host, window))
    except ForbiddenError:
        admitted = False
    return {
        "name": window.name,
        "admitted": admitted,
        "takes_entries": window.takes_entries(now),
        "deadline": None if window.season else window.terms.deadline,
        "next": coming and {"bar": coming.time, "day": spelt(coming.time), "cutoff": coming.open},
        "post_columns": window.track.post_columns(window.track_rules) if live else None,
        "symbols": _present_symbols(window),
        "runs_code": window.track.runs_code,
        "open_code": window.rules.open_code,
        "entry_mb": limits.entry_mb,
        "commitments": limits.commitments,
        "commitments_left": max(0, limits.commitments - window.made.get(caller.key, 0)),
        "boards": len(window.published),
        "cancelled": window.cancelled and window.cancelled.event.reason,
        "entries": [
            _entry(host, window, name, coming and coming.time)
            for name in _own_names(window, caller)
        ],
    }


def _present_symbols(window: Window) -> list[str]:
    latest = {first: name for name, first in window.first_names.items()}
    return [latest.get(each, each) for each in window.symbols if each not in window.delisted]


def _own_names(window: Window, caller: Caller) -> list[str]:
    return [name for name, each in window.entries.items() if each.event.entrant == caller.key]


def _entry(host: Host, window: Window, name: str, bar: datetime | None) -> Json:
    committed, posts = window.entries[name], window.decisions.get(name, {})
    coming = posts.get(bar) if bar else None
    held = intake.held_post(host, coming.posted.event) if coming else None
    logged: list[Logged[Any]] = [committed, coming.posted] if coming else [committed]
    return {
        "name": name,
        "kind": committed.event.kind,
        "time": committed.time,
        "events": {each.event.type: each.seq for each in logged},
        "posted": held and held["weights"],
        "last_played": _last_played(window, name) if committed.event.kind == "live" else None,
        "posts_left": window.rules.intake.posts - (len(coming.digests) if coming else 0),
        "has_run": bool(window.rounds) and name in window.playing,
    }


def _last_played(window: Window, name: str) -> Posted | None:
    """Return the latest post whose cutoff has passed, which the next one may start from."""
    waiting = (post for _, post in sorted(window.decisions.get(name, {}).items(), reverse=True))
    played = (round_.posts.get(name) for round_ in reversed(window.rounds))
    opened = (post.opened for post in chain(waiting, played) if post and post.opened)
    return next((each.event.weights for each in opened), None)


def _read_post(window: Window, content: bytes, host: Host) -> Posted:
    from arena.sim.reading import read_table

    if len(content) > MAX_TABLE_BYTES:
        raise HTTPException(413, f"a table may have {MAX_TABLE_BYTES >> 20} MiB")
    # The reader would also unpack archives and workbooks, which can be of any size inside.
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not wide and re.search(rb"[\0-\x08]", content):
        raise ValueError("that file is not text: save it as CSV, or paste its cells")
    with TemporaryDirectory(prefix=".upload-", dir=host.vault.folder) as folder:
        (path := Path(folder, "the table")).write_bytes(content)  # as messages will call it
        coming = window.next_cutoff(host.now())
        bar = coming.time if coming else None
        try:
            posted = window.track.read_post(read_table(path), window.postable_symbols, bar)
        except ValueError as error:
            raise ValueError(advising_only((), str(error))) from None  # a page has no options
        return commitments.as_posted(posted)
