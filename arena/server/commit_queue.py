"""The server's one writer. Requests that arrive during an append all go into the next."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Lock, Thread
from typing import TypeVar

from arena.league.host import intake
from arena.league.host.host import Batch, Host
from arena.league.protocol.requests import Request
from arena.league.readers.status import intakes
from arena.ledger import Receipt
from arena.server.admission import admit

MAX_GROUP = 256
T = TypeVar("T")


@dataclass(frozen=True)
class _Ticket:
    request: Request
    invitation: str | None
    receipt: Future[Receipt | None] = field(default_factory=Future)


class CommitQueue:
    def __init__(self, host: Host) -> None:
        self._client = intake.FolderClient(host)
        self._queue: SimpleQueue[_Ticket] = SimpleQueue()
        self._busy = Lock()  # the state holds events that are not durable while an append runs
        self.intakes = intakes(host.state)  # as of the last request, for those who cannot wait
        Thread(target=self._work, name="commit_queue", daemon=True).start()

    def submit(self, request: Request, invitation: str | None) -> Future[Receipt | None]:
        """Queue a request. Its future ends once the event is durable, or it is refused."""
        self._queue.put(ticket := _Ticket(request, invitation))
        return ticket.receipt

    def ask(self, question: Callable[[intake.FolderClient], T]) -> T:
        with self._busy:
            self.intakes = intakes(self._client.host.refresh())
            return question(self._client)

    def _work(self) -> None:
        while True:
            group = [self._queue.get()]
            while len(group) < MAX_GROUP and not self._queue.empty():
                group.append(self._queue.get())
            group = [ticket for ticket in group if ticket.receipt.set_running_or_notify_cancel()]
            try:
                with self._busy:
                    answers = self._append(group)
            except Exception as error:  # nothing was acknowledged, so each sender may try again
                answers = [OSError(f"the append failed: {error}")] * len(group)
            for ticket, answer in zip(group, answers, strict=True):
                if isinstance(answer, Exception):
                    ticket.receipt.set_exception(answer)
                else:
                    ticket.receipt.set_result(answer)

    def _append(self, group: list[_Ticket]) -> list[Receipt | Exception | None]:
        host = self._client.host
        with host.writing() as batch:
            self.intakes = intakes(batch.state)
            taken = [self._take(batch, ticket) for ticket in group]
        return [host.log.receipt(seq) if isinstance(seq, int) else seq for seq in taken]

    def _take(self, batch: Batch, ticket: _Ticket) -> int | Exception | None:
        try:
            remembered = admit(self._client.host, batch, ticket.request, ticket.invitation)
            seq = intake.take(self._client.host, batch, ticket.request)
        except Exception as error:  # one sender's fault is not the others'
            return error
        batch.secrets |= remembered
        return seq
