"""The `[limits]` table of a league's rules."""

from pydantic import Field

from arena.core.models import Model

MB = 1 << 20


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
