"""How a failed check is told apart from bad input, which is a ValueError."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_EXHAUSTED = re.compile(r"std::bad_alloc|not enough memory|start new thread|launch worker thread")
_MACHINE_ERRORS = {errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.ENOSPC, errno.EIO, errno.EAGAIN}


class NewerArenaError(ValueError):
    """A league has something that this release does not know. That is no failed check."""

    def __init__(self, what: str) -> None:
        super().__init__(f"this league was made by a newer arena ({what}): upgrade arena")


class VerificationError(Exception):
    """A ledger, proof or signature is not what it claims to be.

    `seq` is the first event that fails, where there is one, and the message then starts with it.
    `evidence` is JSON that shows others that a log contradicts an earlier checkpoint.
    """

    def __init__(
        self, reason: str, seq: int | None = None, evidence: dict[str, Any] | None = None
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.seq = seq
        self.evidence = evidence

    def __str__(self) -> str:
        return self.reason if self.seq is None else f"event {self.seq}: {self.reason}"


@contextmanager
def at_event(seq: int) -> Iterator[None]:
    """Blame event `seq` for whatever is found wrong or malformed inside."""
    try:
        yield
    except VerificationError as error:
        raise VerificationError(error.reason, seq) from None
    except ValueError as error:
        raise VerificationError(str(error), seq) from None


def machine_fault(error: BaseException) -> str | None:
    """Say what failed on this machine, if that is behind `error`: it is then nobody's forgery.

    Code that reads hostile files turns any error into a finding, so the whole chain is searched.
    """
    cause: BaseException | None = error
    while cause:
        # Arrow and Python report some failures to allocate only in words.
        worded = (
            isinstance(cause, OSError | RuntimeError) or type(cause).__module__ == "pyarrow.lib"
        )
        if isinstance(cause, MemoryError) or (worded and _EXHAUSTED.search(str(cause))):
            return "this machine ran out of memory: free some or raise the limit, and try again"
        if isinstance(cause, ImportError | SystemError):
            return f"this machine could not run a library ({cause}): free memory, or install again"
        if isinstance(cause, OSError) and cause.errno in _MACHINE_ERRORS:
            return f"this machine failed ({cause}): mend that, and try again"
        cause = cause.__cause__ or cause.__context__
    return None
