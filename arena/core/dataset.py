"""Data as a track takes it: a table, and where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pyarrow as pa

    from arena.sim.splits import Split

Origin = Literal["generated", "bundled", "file", "fetched"]


@dataclass(frozen=True)
class Dataset:
    """A window's data. With `time` and `symbol` columns it can also feed a forward window."""

    table: "pa.Table"
    name: str
    origin: Origin  # what was fetched or imported is published as a hash only
    tradable: bool = True
    training: "pa.Table | None" = None  # public from the opening on
    notes: tuple[str, ...] = ()  # what was skipped, merged or rescaled while reading
    # Such as features or news. Each is secret, withheld and published just as `table` is.
    tables: "Mapping[str, pa.Table]" = field(default_factory=dict)
    splits: "tuple[Split, ...]" = ()  # suspect moves, on which no window opens
