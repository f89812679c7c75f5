"""A large entry comes as the body of its request, and goes to disk as it arrives."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

AT_ONCE = 16  # with the rule `entry_mb`, it bounds the disk that strangers can take
SILENT_SECONDS = 60


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder, self._places = folder, asyncio.Semaphore(AT_ONCE)

    @asynccontextmanager
    async def received(self, request: Request) -> AsyncIterator[Path]:
        """Yield a private file with the request's body, which is deleted afterwards."""
        if self._places.locked():
            raise HTTPException(
                429, "many entries are being sent: try again", {"retry-after": "10"}
            )
        async with self._places:
            with tempfile.TemporaryDirectory(prefix=".upload-", dir=self._folder) as folder:
                await _save(request, path := Path(folder, "entry.zip"))
                yield path


async def _save(request: Request, path: Path) -> None:
    body = request.stream()
    try:
        with path.open("wb") as file:
            while piece := await asyncio.wait_for(anext(body), SILENT_SECONDS):
                file.write(piece)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the entry did not arrive whole: send it again") from None
