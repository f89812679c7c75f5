"""A large entry comes as the body of its request, and goes to disk as it arrives."""

import asyncio
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

AT_ONCE = 16  # with the rule `entry_mb`, it bounds the disk that strangers can take
FROM_ONE_ADDRESS = 4
GRACE_SECONDS, LEAST_BYTES_A_SECOND = 60, 20_000  # or a trickle would hold a place for ever
ABANDONED_SECONDS = 86_400  # longer than the largest entry may take


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder, self._senders = folder, list[str]()

    @asynccontextmanager
    async def received(self, request: Request) -> AsyncIterator[Path]:
        """Yield a private file with the request's body, which is deleted afterwards."""
        sender = request.client.host if request.client else ""
        if len(self._senders) >= AT_ONCE or self._senders.count(sender) >= FROM_ONE_ADDRESS:
            raise HTTPException(
                429, "many entries are being sent: try again", {"retry-after": "20"}
            )
        self._senders.append(sender)
        try:
            self._sweep()
            with tempfile.TemporaryDirectory(prefix=".upload-", dir=self._folder) as folder:
                await _save(request, path := Path(folder, "entry.zip"))
                yield path
        finally:
            self._senders.remove(sender)

    def _sweep(self) -> None:
        """Delete what a killed server left. Another may be running, so age alone tells."""
        for folder in self._folder.glob(".upload-*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > ABANDONED_SECONDS:
                    shutil.rmtree(folder)


async def _save(request: Request, path: Path) -> None:
    start = asyncio.get_running_loop().time() + GRACE_SECONDS
    try:
        async with asyncio.timeout_at(start) as limit:
            with path.open("wb") as file:
                async for piece in request.stream():
                    file.write(piece)
                    limit.reschedule(start + file.tell() / LEAST_BYTES_A_SECOND)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the entry did not arrive whole: send it again") from None
