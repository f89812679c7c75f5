"""The `[limits]` table of a league's rules."""

from typing import Annotated

from pydantic import Field

from arena.core.models import Model

MB = 1 << 20

# Narrower than PEP 440, so that pip can take none for an option, an address or a file.
VERSION = r"[0-9][0-9!.]*((a|b|rc)[0-9]+)?(\.post[0-9]+)?(\.dev[0-9]+)?(\+[a-z0-9]+)?"
Pin = Annotated[str, Field(max_length=200, pattern=rf"^[a-z0-9][a-z0-9-]*=={VERSION}$")]


class Limits(Model):
    """What an entry may use. Time during which the host kept it from a processor is not counted."""

    memory_mb: int = Field(1024, ge=64, le=1 << 20)  # all processes and written files together
    processes: int = Field(64, ge=1, le=4096)  # threads count too
    disk_mb: int = Field(128, ge=1, le=1 << 20)  # for each writable folder
    output_mb: int = Field(64, ge=1, le=1 << 20)  # all that is printed to the log
    reply_mb: int = Field(8, ge=1, le=1024)  # one answer
    decision_seconds: float = Field(30.0, gt=0)  # one answer, all seeds together
    startup_seconds: float = Field(30.0, gt=0)
    run_seconds: float = Field(900.0, gt=0)  # the whole window, all seeds together
    # What it may import, as a window's opening works out from the rule `packages`.
    pins: tuple[Pin, ...] = Field((), max_length=300, exclude_if=lambda pins: not pins)
